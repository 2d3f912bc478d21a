//! The closed list of reasons that a boot task gives.

use crate::model::{Class, Finding};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    NoContract,
    Quarantined,
    BrokenChain,
    /// The teardown that makes up for a killed run failed.
    RecoveryFailed,
    SetupFailed,
    BootFailed,
    UrlInvalid,
    PortStatic,
    PortConflict,
    NotReady,
    KillFailed,
    HealthCheckFailed,
    TeardownFailed,
    TeardownSkipped,
    NoRoutes,
}

impl Reason {
    pub fn id(self) -> &'static str {
        match self {
            Self::NoContract => "no_contract_declared",
            Self::Quarantined => "quarantined",
            Self::BrokenChain => "audit_chain_tamper_detected",
            Self::SetupFailed => "fixture_setup_failed",
            Self::BootFailed => "boot_failed",
            Self::UrlInvalid => "boot_failed_url_invalid",
            Self::PortStatic => "boot_failed_port_static",
            Self::PortConflict => "boot_failed_port_conflict",
            Self::NotReady => "boot_failed_not_ready",
            Self::KillFailed => "boot_kill_failed",
            Self::HealthCheckFailed => "health_check_failed",
            Self::TeardownFailed | Self::RecoveryFailed => "teardown_failed",
            Self::TeardownSkipped => "teardown_skipped",
            Self::NoRoutes => "no_routes_for_phase",
        }
    }

    pub fn class(self) -> Class {
        match self {
            Self::HealthCheckFailed => Class::CodeDefect,
            Self::NoContract | Self::TeardownFailed | Self::TeardownSkipped | Self::NoRoutes => {
                Class::Advisory
            }
            _ => Class::InfraBlocked,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Fault {
        let finding = if self.class() == Class::Advisory { Finding::warning } else { Finding::error };
        Fault { reason: self, finding: Box::new(finding(self.id(), message.into())) }
    }
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub reason: Reason,
    pub finding: Box<Finding>,
}

impl Fault {
    #[must_use]
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.finding.remedy = Some(remedy.into());
        self
    }
}
