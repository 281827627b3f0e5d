//! Which GitHub repository a remote is.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use bstr::ByteSlice;
use gix::url::Scheme;

use crate::base::text;
use crate::refuse;
use crate::repo::Project;

const PUBLIC_HOST: &str = "github.com";
const WITHOUT_GITHUB: &str =
    "`git tutti push` works with any remote, and `git tutti card import --stdin` with any tracker";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub host: String,
    pub owner: String,
    pub name: String,
    /// The remote's address, which says how the user reaches the host.
    address: gix::Url,
}

/// A remote's address as written, and as `url.*.insteadOf` rewrites it.
pub(super) fn addresses(project: &Project, remote: &str) -> Result<[Vec<u8>; 2]> {
    let Some(written) = project.git_config()?.get(&format!("remote.{remote}.url")) else {
        refuse!("this repository has no remote called {remote}";
            "add one with `git remote add {remote} URL`");
    };
    Ok([written.to_vec(), project.git(["remote", "get-url", "--", remote]).line()?])
}

impl Repository {
    /// The first of these addresses that is on GitHub.
    pub(super) fn among(addresses: &[Vec<u8>; 2], gh: &Path) -> Result<Self> {
        let parsed: Vec<_> = addresses.iter().filter_map(|address| Self::parse(address)).collect();
        let is_github = |found: &Self| found.host == PUBLIC_HOST || is_known_to(gh, &found.host);
        let behind_aliases = parsed.iter().filter_map(Self::behind_ssh_alias);
        if let Some(found) = parsed.iter().cloned().chain(behind_aliases).find(is_github) {
            return Ok(found);
        }
        // Only the host is named, since an address may hold a password.
        let host = gix::url::parse(addresses[0].as_bstr())
            .ok()
            .and_then(|url| url.host().map(text::visible));
        match host {
            Some(host) => refuse!("origin is on {host}, which is not GitHub";
                "{WITHOUT_GITHUB}; for GitHub Enterprise, run `gh auth login --hostname {host}`"),
            None => refuse!("origin is a folder on this machine, not GitHub";
                "{WITHOUT_GITHUB}; or change it with `git remote set-url origin URL`"),
        }
    }

    /// The address of another repository on the same host, reached in the same way.
    pub fn address_of(&self, owner: &str, name: &str) -> String {
        let mut address = self.address.clone();
        let slash = if address.path.starts_with(b"/") { "/" } else { "" };
        address.path = format!("{slash}{owner}/{name}.git").into();
        address.to_bstring().to_string()
    }

    pub(super) fn flag(&self) -> String {
        format!("--repo={}/{self}", self.host)
    }

    fn parse(address: &[u8]) -> Option<Self> {
        let address = gix::url::parse(address.as_bstr()).ok()?;
        let path = address.path.to_str().ok()?.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        let is_plain =
            |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let (host, owner, name) =
            (plain_host(address.host_argument_safe()?), owner.to_owned(), name.to_owned());
        (is_plain(&owner) && is_plain(&name)).then_some(Self { host, owner, name, address })
    }

    /// People with two accounts give the host another name in `~/.ssh/config`.
    fn behind_ssh_alias(&self) -> Option<Self> {
        let alias = self.address.host().filter(|_| self.address.scheme == Scheme::Ssh)?;
        let settings =
            Command::new("ssh").args(["-G", alias]).stdin(Stdio::null()).output().ok()?;
        let host = settings.stdout.lines().find_map(|line| line.strip_prefix(b"hostname "))?;
        Some(Self { host: plain_host(host.to_str().ok()?), ..self.clone() })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.owner, self.name)
    }
}

/// `ssh.github.com` and `www.github.com` are the same site.
fn plain_host(host: &str) -> String {
    let host = host.to_lowercase();
    if host.ends_with(&format!(".{PUBLIC_HOST}")) { PUBLIC_HOST.into() } else { host }
}

/// Asked without the enterprise token, which gh would offer to any host that it is given.
fn is_known_to(gh: &Path, host: &str) -> bool {
    let mut ask = super::command(gh);
    ask.args(["auth", "status", "--hostname", host]);
    ask.env_remove("GH_ENTERPRISE_TOKEN").env_remove("GITHUB_ENTERPRISE_TOKEN");
    std::env::var("GH_HOST").is_ok_and(|chosen| chosen.eq_ignore_ascii_case(host))
        || ask.output().is_ok_and(|output| output.status.success())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_names_the_same_repository() {
        for (address, fork) in [
            ("https://github.com/acme/shop", "https://github.com/me/shop.git"),
            ("https://www.github.com/acme/shop.git/", "https://www.github.com/me/shop.git"),
            ("git@github.com:acme/shop.git", "git@github.com:me/shop.git"),
            ("ssh://git@ssh.github.com:443/acme/shop", "ssh://git@ssh.github.com:443/me/shop.git"),
        ] {
            let found = Repository::parse(address.as_bytes()).unwrap();
            assert_eq!(found.flag(), "--repo=github.com/acme/shop");
            assert_eq!(found.address_of("me", "shop"), fork);
        }
    }
}
