//! What an agent's process is started with: variables, and the files that they name.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::{env, fs, io};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tempfile::TempDir;

use crate::Authority;

/// Each of these takes the place of a client's roots, so its file has the usual roots too.
const BUNDLE_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];

const HOOKS: [(&str, &str); 4] = [
    ("python/sitecustomize.py", include_str!("hooks/sitecustomize.py")),
    ("python/stuntbox_hook.py", include_str!("hooks/stuntbox_hook.py")),
    ("preload.cjs", include_str!("hooks/preload.cjs")),
    ("hook.cjs", include_str!("hooks/hook.cjs")),
];

/// The certificates and the hooks, in a folder that is removed with this. None of them is secret.
pub struct StartupFiles(TempDir);

/// How one sandbox's agent reaches the proxy.
pub struct ProxyAddress<'a> {
    pub server: SocketAddr,
    pub token: &'a str,
    /// Another name of the server, which like loopback is not proxied.
    pub public_host: &'a str,
    /// A listener of this sandbox's own, for Java, which sends a proxy no credentials.
    pub for_java: SocketAddr,
}

impl StartupFiles {
    pub fn write(authority: &Authority) -> io::Result<Self> {
        let files = Self(tempfile::Builder::new().prefix("stuntbox-").tempdir()?);
        let mut roots = vec![authority.der().clone()];
        roots.extend(users_roots());
        fs::write(files.path("ca.pem"), authority.pem())?;
        fs::write(files.path("bundle.pem"), roots.iter().map(pem).collect::<String>())?;
        fs::write(files.path("bundle.jks"), java_key_store(&roots))?;
        fs::create_dir(files.path("python"))?;
        HOOKS.iter().try_for_each(|(name, code)| fs::write(files.path(name), code))?;
        Ok(files)
    }

    /// Whether they are still there. A system may clear out old temporary files.
    pub fn exist(&self) -> bool {
        HOOKS.iter().map(|(name, _)| *name).chain(["ca.pem", "bundle.pem"]).all(|name| self.path(name).exists())
    }

    /// Those that hold a list keep what this process has in them.
    pub fn variables(&self, proxy: &ProxyAddress<'_>) -> BTreeMap<String, String> {
        let path = |name| self.path(name).to_string_lossy().into_owned();
        let joined = |parts: [String; 2], between| {
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
        };
        let own = |name| env::var(name).unwrap_or_default();
        // With a user alone, several clients send no credentials.
        let url = format!("http://sandbox:{}@{}", proxy.token, proxy.server);
        let mut direct = vec!["localhost", "127.0.0.1", "::1"];
        direct.extend(Some(proxy.public_host).filter(|host| !direct.contains(host)));
        let (host, port) = (proxy.for_java.ip(), proxy.for_java.port());
        let java = format!(
            "-Dhttps.proxyHost={host} -Dhttps.proxyPort={port} -Dhttp.proxyHost={host} -Dhttp.proxyPort={port} \
             -Dhttp.nonProxyHosts=localhost|127.*|[::1]|{} \"-Djavax.net.ssl.trustStore={}\" \
             -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStorePassword={JAVA_PASSWORD}",
            proxy.public_host,
            path("bundle.jks"),
        );
        let mut variables = BTreeMap::new();
        let mut set = |name: &str, value: String| variables.insert(name.to_owned(), value);
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
            let value = if name == "NO_PROXY" { direct.join(",") } else { url.clone() };
            set(&name.to_lowercase(), value.clone());
            set(name, value);
        }
        for name in BUNDLE_VARIABLES {
            set(name, path("bundle.pem"));
        }
        set("grpc_proxy", url.clone());
        set("STUNTBOX_PROXY", url);
        set("STUNTBOX_CA", path("ca.pem"));
        set("PYTHONPATH", joined([path("python"), own("PYTHONPATH")], if cfg!(windows) { ";" } else { ":" }));
        set("NODE_OPTIONS", joined([format!("--require {:?}", path("preload.cjs")), own("NODE_OPTIONS")], " "));
        set("JAVA_TOOL_OPTIONS", joined([own("JAVA_TOOL_OPTIONS"), java], " "));
        variables
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

/// All that the user's programs trust, for the hosts that are tunnelled untouched.
fn users_roots() -> Vec<CertificateDer<'static>> {
    let mut files: Vec<_> = BUNDLE_VARIABLES.iter().filter_map(env::var_os).collect();
    files.dedup();
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.extend(
        files.iter().filter_map(|file| CertificateDer::pem_file_iter(file).ok()).flatten().map_while(Result::ok),
    );
    roots.sort_by(|a, b| a.as_ref().cmp(b.as_ref()));
    roots.dedup();
    roots
}

fn pem(certificate: &CertificateDer<'_>) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new("CERTIFICATE", certificate.to_vec()), config)
}

/// The one that every Java installation's own store has.
const JAVA_PASSWORD: &str = "changeit";

/// A store in the format JKS, version 2, of trusted certificates alone. Java reads no PEM.
fn java_key_store(certificates: &[CertificateDer<'_>]) -> Vec<u8> {
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = [0xfeed_feed, 2, certificates.len() as u32].map(u32::to_be_bytes).concat();
    for (alias, certificate) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias.to_string()));
        store.extend(0_u64.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend(certificate.iter());
    }
    let password: Vec<u8> = JAVA_PASSWORD.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let checksum = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&password[..], b"Mighty Aphrodite", &store].concat());
    store.extend(checksum.as_ref());
    store
}
