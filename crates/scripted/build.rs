fn main() {
    println!("cargo::rerun-if-changed=src/engine/raw/escape.c");
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        cc::Build::new().file("src/engine/raw/escape.c").compile("stuntbox_escape");
    }
}
