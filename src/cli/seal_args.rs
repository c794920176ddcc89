//! The options that choose the seal around an agent's command.

use clap::builder::{BoolishValueParser, TypedValueParser};
use stuntbox_runner::Network;
use stuntbox_server::app::{App, Reach};

use super::UsageError;

#[derive(Debug, clap::Args)]
pub struct SealArgs {
    /// The default. The agent keeps the vendors' real URLs and any key, and reaches only its sandbox, models, your services on loopback and allowed hosts
    #[arg(long, env = "STUNTBOX_INTERCEPT", value_parser = BoolishValueParser::new())]
    intercept: bool,
    /// Turn the seal off, so that the agent can reach anything, the real vendors too
    #[arg(long, env = "STUNTBOX_NO_INTERCEPT", value_parser = BoolishValueParser::new())]
    no_intercept: bool,
    /// Insist on a Linux namespace, which leads only to the sandbox and to the hosts in --allow-host and --model-host
    #[arg(long, env = "STUNTBOX_ISOLATE", value_parser = BoolishValueParser::new())]
    isolate: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Open,
    Strongest,
    Isolated,
}

/// How firmly something was asked for. A flag wins over a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Asked {
    No,
    ByVariable,
    ByFlag,
}

impl SealArgs {
    /// Whether the user spelled out that there must be a seal.
    pub fn insists(&self) -> bool {
        self.intercept || self.isolate
    }

    pub fn wish(&self) -> Result<Wish, UsageError> {
        let isolate = asked(self.isolate, "STUNTBOX_ISOLATE");
        let on = asked(self.intercept, "STUNTBOX_INTERCEPT").max(isolate);
        let off = asked(self.no_intercept, "STUNTBOX_NO_INTERCEPT");
        match on.cmp(&off) {
            std::cmp::Ordering::Less => Ok(Wish::Open),
            std::cmp::Ordering::Greater => Ok(if self.isolate { Wish::Isolated } else { Wish::Strongest }),
            _ if self.no_intercept => {
                Err(UsageError("give --no-intercept without --intercept and --isolate, or their variables".to_owned()))
            }
            _ if switch("STUNTBOX_INTERCEPT") == Some(false) => Ok(Wish::Open),
            _ => Ok(Wish::Strongest),
        }
    }
}

impl Wish {
    pub fn reach(self) -> Reach {
        if self == Self::Isolated { Reach::NamedHosts } else { Reach::LocalServices }
    }

    pub fn network(self, app: &App) -> Result<Network, UsageError> {
        match self {
            Self::Open => Ok(Network::Open),
            Self::Strongest => Ok(Network::strongest(app)),
            Self::Isolated if !app.is_on_loopback_alone() => Err(UsageError(
                "under --isolate the agent has only loopback; leave out --host and --public-url".to_owned(),
            )),
            Self::Isolated => Network::isolated(app).map_err(|why| {
                UsageError(format!(
                    "--isolate is not available here, because {why}. It needs Linux with unprivileged user namespaces, \
                     which Ubuntu's AppArmor and Docker's default profile forbid"
                ))
            }),
        }
    }
}

fn asked(is_on: bool, variable: &str) -> Asked {
    match is_on {
        false => Asked::No,
        true if switch(variable) == Some(true) => Asked::ByVariable,
        true => Asked::ByFlag,
    }
}

fn switch(variable: &str) -> Option<bool> {
    BoolishValueParser::new().parse_ref(&clap::Command::default(), None, &std::env::var_os(variable)?).ok()
}
