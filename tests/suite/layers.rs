//! Holds the code to the table of modules in `docs/architecture.md`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const TOP: &str = env!("CARGO_MANIFEST_DIR");

/// Each module's row, counted from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = fs_err::read_to_string(Path::new(TOP).join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Modules")).skip(2);
    let cells = table.map_while(|line| line.split('|').nth(1)).enumerate();
    cells
        .flat_map(|(row, cell)| {
            cell.split('`').skip(1).step_by(2).map(move |name| (name.to_owned(), row))
        })
        .collect()
}

/// Each source file below `folder`, without its comments.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let text = fs_err::read_to_string(&path).unwrap();
        vec![(
            path,
            text.lines()
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect::<Vec<_>>()
                .join("\n"),
        )]
    };
    fs_err::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

/// The first name of each path that begins with `crate::`.
fn modules_used(source: &str) -> Vec<&str> {
    fn first_name(path: &str) -> &str {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split("};").next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(first_name).collect()
}

#[test]
fn a_module_uses_only_those_in_rows_below_its_own() {
    let (rows, src) = (rows(), Path::new(TOP).join("src"));
    let library = fs_err::read_to_string(src.join("lib.rs")).unwrap();
    let declared: Vec<_> = library
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
        .collect();
    assert_eq!(declared, rows.keys().collect::<Vec<_>>());
    let mut faults = Vec::new();
    for (module, row) in &rows {
        for (path, source) in sources(&src.join(module)) {
            let is_above =
                |used: &&str| used != module && rows.get(*used).is_some_and(|other| other <= row);
            faults.extend(
                modules_used(&source)
                    .into_iter()
                    .filter(is_above)
                    .map(|used| format!("{} uses {used}", path.display())),
            );
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn only_forge_runs_gh() {
    let running: Vec<_> = sources(&Path::new(TOP).join("src"))
        .into_iter()
        .filter(|(_, source)| source.contains("(\"gh\")"))
        .collect();
    assert!(
        !running.is_empty()
            && running.iter().all(|(path, _)| path.starts_with(Path::new(TOP).join("src/forge")))
    );
}
