//! A port for each dev server, which no other session on the machine has.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::Session;
use crate::base::bytes::Bytes;
use crate::base::files::{self, Lock};
use crate::refuse;
use crate::trust::Approved;

/// Below the ports that systems give to outgoing connections, and above the usual defaults.
const RANGE: Range<u16> = 20_000..30_000;

/// Which session has each port, by the path of its worktree.
type Claims = BTreeMap<u16, Bytes>;

impl Session {
    /// Gives a port to each server that lacks one. A server keeps its port, unless nothing of the
    /// session is running and another program has taken it. Gives a notice for each such move.
    pub(super) fn assign_ports(&mut self, approved: &Approved) -> Result<Vec<String>> {
        let servers = &approved.config().dev;
        if servers.is_empty() && self.record.ports.is_empty() {
            return Ok(Vec::new());
        }
        files::create_private_folder(&self.project.user.state)?;
        let registry = self.project.user.state.join("ports.json");
        let _lock = Lock::exclusive(&registry.with_extension("lock"))?;
        self.reload()?;
        let mut claims: Claims = files::read_json(&registry).ok().flatten().unwrap_or_default();
        claims.retain(|_, owner| *owner != self.record.worktree && owner.path().exists());

        let is_running = self.is_supervised();
        let mut ports = self.record.ports.clone();
        ports.retain(|name, port| {
            is_running
                || (servers.contains_key(name) && !claims.contains_key(port) && is_free(*port))
        });
        let mut notices = Vec::new();
        for (name, server) in servers {
            if ports.contains_key(name) {
                continue;
            }
            // Sessions begin at different places, so that few ports need trying.
            let first = crc32fast::hash(self.record.id.as_bytes()) as usize % RANGE.len();
            let others = RANGE.cycle().skip(first).take(RANGE.len());
            let is_unclaimed =
                |port: &u16| !claims.contains_key(port) && !ports.values().any(|ours| ours == port);
            let mut candidates = server.port.into_iter().chain(others).filter(is_unclaimed);
            let Some(port) = candidates.find(|port| is_free(*port)) else {
                refuse!("no port from {} to {} is free for the server {name}", RANGE.start, RANGE.end;
                    "free some with `git tutti archive`");
            };
            if let Some(before) = self.record.ports.get(name) {
                notices.push(format!("port {before} is taken now, so {name} has moved to {port}"));
            }
            ports.insert(name.clone(), port);
        }
        claims.extend(ports.values().map(|port| (*port, self.record.worktree.clone())));
        files::replace(&registry, &serde_json::to_vec(&claims)?, 0o600)?;
        if ports != self.record.ports {
            self.update(|record| record.ports = ports)?;
        }
        Ok(notices)
    }
}

fn loopback(port: u16) -> [SocketAddr; 2] {
    [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
}

pub(super) fn is_free(port: u16) -> bool {
    use io::ErrorKind::{AddrInUse, PermissionDenied};
    let is_refused = |address| {
        TcpListener::bind(address)
            .is_err_and(|error| matches!(error.kind(), AddrInUse | PermissionDenied))
    };
    !loopback(port).into_iter().any(is_refused)
}

pub(super) fn answers(port: u16) -> bool {
    let patience = Duration::from_millis(500);
    loopback(port).iter().any(|address| TcpStream::connect_timeout(address, patience).is_ok())
}
