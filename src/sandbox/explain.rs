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
            "eof when reading a line",
        ],
        "The sandbox hides registry credentials. Grant this project the file or the variable, as in \
         `git tutti config set --here sandbox.read '~/.npmrc'` or \
         `git tutti config set --here sandbox.env NPM_TOKEN`.",
    ),
    (
        &[
            "permission denied (publickey",
            "host key verification failed",
            "could not read username",
            "unable to locate credentials",
        ],
        "The sandbox hides your SSH, git and cloud credentials. Grant this project one with \
         `git tutti config set --here sandbox.read PATH`, or `sandbox.env NAME`.",
    ),
    (
        &["rustup could not choose", "could not create home directory"],
        "The sandbox passes on few of your variables. If yours move the toolchain, grant them with \
         `git tutti config set --here sandbox.env '[\"RUSTUP_HOME\", \"CARGO_HOME\"]'`.",
    ),
    (
        &["read-only file system", "erofs"],
        "The sandbox lets a command write only in its session. Grant this project another folder \
         with `git tutti config set --here sandbox.write PATH`.",
    ),
];

/// Advice for a sandboxed command that failed, if the end of its output points at the sandbox.
pub fn explain_failure(output_tail: &str) -> Option<String> {
    let output = output_tail.to_lowercase();
    let found = SIGNS.iter().find(|(signs, _)| signs.iter().any(|sign| output.contains(sign)));
    found.map(|(_, advice)| (*advice).to_owned())
}
