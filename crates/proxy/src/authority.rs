//! The certificate authority, whose key is in memory alone, and the server's side of a TLS handshake.

use std::sync::Arc;
use std::{fmt, io};

use dashmap::DashMap;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::server::Acceptor;
use rustls::{AlertDescription as Alert, ServerConfig};
use stuntbox_wire::{Socket, Stream};
use tokio_rustls::{LazyConfigAcceptor, StartHandshake};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// By host. Only the hosts of doors and of models get here, so there are few.
    leaves: DashMap<String, Arc<ServerConfig>>,
}

/// A client that has begun a handshake.
pub struct ClientHello<'a>(StartHandshake<Socket<'a>>);

#[derive(Debug)]
pub enum HandshakeError {
    /// The client was shown the certificate, and left.
    Untrusted,
    Broken(io::Error),
}

/// rcgen's own choice, P-384, is several times slower to start with and in each handshake.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

impl Authority {
    pub fn new() -> io::Result<Self> {
        let mut params = CertificateParams::default();
        // A client may be given the authorities of two servers, and tells them apart by name.
        let name = format!("stuntbox test CA {:08x}", uuid::Uuid::new_v4().as_fields().0);
        params.distinguished_name.push(DnType::CommonName, name);
        // Python 3.13 refuses an authority that lacks either of these.
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = new_key().and_then(|key| CertifiedIssuer::self_signed(params, key));
        Ok(Self { issuer: issuer.map_err(io::Error::other)?, leaves: DashMap::new() })
    }

    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    pub(crate) fn der(&self) -> &CertificateDer<'static> {
        self.issuer.der()
    }

    /// Answers as `host`, whatever name the client asks for.
    pub async fn accept<'a>(
        &self,
        hello: ClientHello<'a>,
        host: &str,
    ) -> Result<impl Stream + use<'a>, HandshakeError> {
        let leaf = self.leaves.entry(host.to_owned()).or_try_insert_with(|| self.issue(host)).map(|leaf| leaf.clone());
        let leaf = leaf.map_err(|error| HandshakeError::Broken(io::Error::other(error)))?;
        Ok(hello.0.into_stream(leaf).await?)
    }

    fn issue(&self, host: &str) -> Result<Arc<ServerConfig>, Box<dyn std::error::Error + Send + Sync>> {
        let (key, mut params) = (new_key()?, CertificateParams::new([host.to_owned()])?);
        params.distinguished_name.push(DnType::CommonName, "stuntbox replica");
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let chain = vec![params.signed_by(&key, &self.issuer)?.der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        #[allow(deprecated, reason = "the other provider has post-quantum key exchange, and takes minutes to build")]
        let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let mut config =
            builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key)?;
        // A client that can only speak HTTP/2 then fails here, where the cause is known.
        config.alpn_protocols = ["http/1.1", "http/1.0", "smtp"].map(Vec::from).into();
        // A ticket may still be unread when a fault resets the connection, and Node then takes the reset for a close.
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }
}

impl<'a> ClientHello<'a> {
    pub async fn read(socket: Socket<'a>) -> io::Result<Self> {
        LazyConfigAcceptor::new(Acceptor::default(), socket).await.map(Self)
    }
}

impl From<io::Error> for HandshakeError {
    fn from(error: io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            // Node sends no alert, and some builds of OpenSSL send one that cannot be decrypted.
            None
            | Some(
                rustls::Error::DecryptError
                | rustls::Error::AlertReceived(
                    Alert::UnknownCA | Alert::BadCertificate | Alert::CertificateUnknown | Alert::DecryptError,
                ),
            ) => Self::Untrusted,
            Some(_) => Self::Broken(error),
        }
    }
}

impl fmt::Display for HandshakeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Untrusted => f.write_str(
                "the client left the TLS handshake on seeing the certificate, so it does not trust stuntbox's CA; \
                 have it trust the file that STUNTBOX_CA names",
            ),
            Self::Broken(error) => write!(f, "the TLS handshake failed: {error}"),
        }
    }
}
