//! Naming the setting that would let a failed command through.

/// What failing programs print, in lower case, and the grant that answers it.
const SIGNS: &[(&[&str], &str)] = &[
    (
        &["docker.sock", "docker daemon", "docker api", "podman.sock"],
        "The sandbox hides the container socket. Give this command `in = \"checkout\"` in tutti.toml \
         to run it with your rights.",
    ),
    (
        &[
            "e401",
            "e403",
            "eneedauth",
            "fetch_401",
            "fetch_403",
            "401 unauthorized",
            "403 forbidden",
            "error 401",
            "no token found",
            "user for ",
        ],
        "The sandbox hides registry credentials. Grant this project the file that holds them, or a \
         variable, in your config (`git tutti config edit --user`): `sandbox.read = [\"~/.npmrc\"]` \
         or `sandbox.env = [\"NPM_TOKEN\"]`.",
    ),
    (
        &[
            "permission denied (publickey",
            "host key verification failed",
            "could not read username",
            "unable to locate credentials",
        ],
        "The sandbox hides your SSH, git and cloud credentials. Grant this project a path with \
         `sandbox.read`, or a variable with `sandbox.env`, in your config (`git tutti config edit --user`).",
    ),
    (
        &["read-only file system", "erofs"],
        "The sandbox lets a command write only in its session. Grant this project another folder \
         with `sandbox.write` in your config (`git tutti config edit --user`).",
    ),
];

/// Advice for a sandboxed command that failed, if the end of its output points at the sandbox.
pub fn explain_failure(output_tail: &str) -> Option<String> {
    let output = output_tail.to_lowercase();
    let found = SIGNS.iter().find(|(signs, _)| signs.iter().any(|sign| output.contains(sign)));
    found.map(|(_, advice)| (*advice).to_owned())
}
