//! What an agent's process is started with: variables, and the files that they name.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::{env, fs, io};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tempfile::TempDir;

use crate::Authority;
use crate::loopback::machine_name;

/// Each of these takes the place of a client's roots, so its file has the usual roots too.
const BUNDLE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
/// These programs would look for an update or report their use of their own accord, and so make a good run invalid.
const NO_CALLS_HOME: [(&str, &str); 4] = [
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ("npm_config_update_notifier", "false"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_TELEMETRY", "false"),
];
/// This one adds to Node's own roots. Node reads its file at each start, so that has no more than it must.
const NODE_VARIABLE: &str = "NODE_EXTRA_CA_CERTS";

/// The files that Python and Node load at their start, each as its path in the folder and its code.
pub type Hooks = &'static [(&'static str, &'static str)];

/// The certificates and the hooks, in a folder that is removed with this. None of them is secret.
pub struct StartupFiles(TempDir, Hooks);

/// How one sandbox's agent reaches the proxy.
pub struct ProxyAddress<'a> {
    pub server: SocketAddr,
    pub token: &'a str,
    /// Another name of the server, which like loopback is not proxied.
    pub public_host: &'a str,
    /// A listener of this sandbox's own, for Java, which sends a proxy no credentials.
    pub for_java: SocketAddr,
    /// Ports of loopback that the hooks lead to the proxy all the same.
    pub shut_ports: &'a [u16],
}

impl StartupFiles {
    pub fn write(authority: &Authority, hooks: Hooks) -> io::Result<Self> {
        Self::write_all(authority, hooks).map_err(|error| {
            let why =
                format!("the proxy's files go in {}, and we cannot write there: {error}", env::temp_dir().display());
            io::Error::new(error.kind(), why)
        })
    }

    fn write_all(authority: &Authority, hooks: Hooks) -> io::Result<Self> {
        let folder_in = |parent: PathBuf| tempfile::Builder::new().prefix("stuntbox-").tempdir_in(parent);
        let files =
            Self(folder_in(env::temp_dir()).or_else(|error| folder_in("/dev/shm".into()).or(Err(error)))?, hooks);
        let for_node = distinct([authority.der().clone()].into_iter().chain(roots_in_variables()));
        let roots = distinct(for_node.iter().cloned().chain(rustls_native_certs::load_native_certs().certs));
        fs::write(files.path("ca.pem"), authority.pem())?;
        fs::write(files.path("node.pem"), for_node.iter().map(pem).collect::<String>())?;
        fs::write(files.path("bundle.pem"), roots.iter().map(pem).collect::<String>())?;
        fs::write(files.path("wgetrc"), files.settings_for_wget())?;
        fs::write(files.path("bundle.jks"), java_key_store(&roots))?;
        fs::create_dir(files.path("python"))?;
        hooks.iter().try_for_each(|(name, code)| fs::write(files.path(name), code))?;
        Ok(files)
    }

    /// GNU wget reads none of the variables. The user's own `.wgetrc` is read after this, as it would be.
    fn settings_for_wget(&self) -> String {
        let usual = env::var_os("SYSTEM_WGETRC").unwrap_or("/etc/wgetrc".into());
        let bundle = self.path("bundle.pem");
        format!("{}\nca_certificate = {}\n", fs::read_to_string(usual).unwrap_or_default(), bundle.display())
    }

    /// One that is removed with the rest.
    pub fn empty_folder(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(self.path("empty")).map(|()| self.path("empty"))
    }

    /// Whether they are still there. A system may clear out old temporary files.
    pub fn exist(&self) -> bool {
        self.1.iter().map(|(name, _)| *name).chain(["ca.pem", "bundle.pem"]).all(|name| self.path(name).exists())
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
        let (mut direct, machine) = (vec!["localhost", "127.0.0.1", "::1", "0.0.0.0"], machine_name());
        for host in [proxy.public_host, &machine] {
            direct.extend(Some(host).filter(|host| !host.is_empty() && !direct.contains(host)));
        }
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
        set(NODE_VARIABLE, path("node.pem"));
        set("SYSTEM_WGETRC", path("wgetrc"));
        set("STUNTBOX_SHUT_PORTS", proxy.shut_ports.iter().map(u16::to_string).collect::<Vec<_>>().join(","));
        for (name, value) in NO_CALLS_HOME {
            set(name, env::var(name).unwrap_or(value.to_owned()));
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

/// What the user has told their programs to trust, for the hosts that are tunnelled untouched.
pub(crate) fn roots_in_variables() -> impl Iterator<Item = CertificateDer<'static>> {
    let files: BTreeSet<_> = BUNDLE_VARIABLES.iter().chain([&NODE_VARIABLE]).filter_map(env::var_os).collect();
    files
        .into_iter()
        .filter_map(|file| CertificateDer::pem_file_iter(file).ok())
        .flat_map(|it| it.map_while(Result::ok))
}

fn distinct(roots: impl Iterator<Item = CertificateDer<'static>>) -> Vec<CertificateDer<'static>> {
    let mut seen = BTreeSet::new();
    roots.filter(|root| seen.insert(root.to_vec())).collect()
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
