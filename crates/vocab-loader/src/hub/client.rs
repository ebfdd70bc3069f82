//! The two requests that a tokenizer takes: which commit a revision names, and one file of that commit.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::Commit;
use super::settings::Settings;
use crate::LoadErrorKind::{self, HubRefused, HubUnavailable};
use crate::format::MAX_FILE_BYTES;
use crate::source::HubId;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Client<'a> {
    settings: &'a Settings,
    id: HubId<'a>,
    agent: Agent,
}

impl<'a> Client<'a> {
    /// Opens no connection.
    pub(super) fn new(settings: &'a Settings, id: HubId<'a>) -> Self {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but the alternative takes minutes to build"
        )]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        // The system's certificates include those of company proxies, which a bundled list would not.
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(cryptography);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("premask/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // Large files redirect to a content network, which must not see the access token.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(READ_TIMEOUT));
        Self { settings, id, agent: config.build().new_agent() }
    }

    pub(super) fn commit(&self) -> Result<Commit, LoadErrorKind> {
        #[derive(Deserialize)]
        struct ModelInfo {
            sha: String,
        }

        let HubId { owner, name, revision } = self.id;
        let response = self.get(&format!("api/models/{owner}/{name}/revision/{}", revision.replace('/', "%2F")))?;
        let info: Option<ModelInfo> = serde_json::from_slice(&self.body(response)?).ok();
        info.and_then(|info| Commit::parse(&info.sha)).ok_or_else(|| self.unavailable("the answer names no commit"))
    }

    /// The content of a file, or `None` if the commit lacks it.
    pub(super) fn download(&self, commit: &Commit, file: &str) -> Result<Option<Vec<u8>>, LoadErrorKind> {
        let response = self.get(&format!("{}/{}/resolve/{}/{file}", self.id.owner, self.id.name, commit.0))?;
        // A hidden model or a wrong commit is a 404 too, but not a missing file. Mirrors may send no code.
        let is_about_file = response.headers().get("x-error-code").is_none_or(|code| code == "EntryNotFound");
        if response.status() == 404 && is_about_file { Ok(None) } else { self.body(response).map(Some) }
    }

    fn get(&self, path: &str) -> Result<Response<Body>, LoadErrorKind> {
        let Settings { endpoint, access_token, is_offline, .. } = self.settings;
        if *is_offline {
            return Err(HubUnavailable("HF_HUB_OFFLINE is set".to_owned()));
        }
        let mut request = self.agent.get(format!("{endpoint}/{path}"));
        if let Some(token) = access_token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        request.call().map_err(|error| self.unavailable(error))
    }

    fn body(&self, response: Response<Body>) -> Result<Vec<u8>, LoadErrorKind> {
        match response.status().as_u16() {
            200 => {
                let body = response.into_body().into_with_config().limit(MAX_FILE_BYTES);
                body.read_to_vec().map_err(|error| self.unavailable(error))
            }
            status @ (401 | 403 | 404) => Err(HubRefused { status }),
            _ => Err(self.unavailable(response.status())),
        }
    }

    fn unavailable(&self, reason: impl Display) -> LoadErrorKind {
        HubUnavailable(format!("{}: {reason}", self.settings.endpoint))
    }
}
