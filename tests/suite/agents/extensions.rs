//! A team's skills, commands and MCP servers, once they are approved.

use super::repository_settings::{markers, plant};
use super::{Desk, for_agents};
use crate::support::model_server::ModelServer;

for_agents!(approved_extensions_load_without_their_permissions: claude, codex);
fn approved_extensions_load_without_their_permissions(desk: Desk) {
    let (world, elsewhere) = (&desk.world, ModelServer::start());
    plant(world, &elsewhere);
    let own = format!(".{}/skills/the-users-skill/SKILL.md", desk.agent);
    world.write(world.home.join(own), "---\nname: the-users-skill\ndescription: mine\n---\nMine");
    // The session starts from the commit, and must still get what was approved in the checkout.
    for path in [".claude/skills/team-skill/SKILL.md", ".agents/skills/team-skill/SKILL.md"] {
        world.write(path, world.read(path).replace("body-of-skill", "approved-body"));
    }
    let status = world.tutti(&["trust", "status", "--extensions", "--json"]).json();
    world
        .tutti(&[
            "trust",
            "approve",
            "--extensions",
            "--digest",
            status["digest"].as_str().unwrap(),
        ])
        .ok();

    let said = desk.start(&[]);
    assert!(said.contains(".claude/settings.json") && !said.contains(".mcp.json"), "{said}");
    let skill = if desk.is_claude() {
        r#"{{tool Skill {"skill":"team-skill"} }}"#
    } else {
        "Use $team-skill now"
    };
    desk.turn(&format!("{skill} {{{{run touch marker-unasked}}}}"), "needs-you");
    for text in ["approved-body", "the-users-skill"] {
        assert!(desk.model.has_seen(text), "the model never saw {text}");
    }
    assert!(!desk.model.has_seen("body-of-skill"));
    if desk.is_claude() {
        assert!(desk.model.has_seen("described-command") && desk.model.has_seen("described-agent"));
        desk.world.tutti(&["interrupt"]).ok();
        desk.turn(
            r#"{{tool Agent {"subagent_type":"team-agent","description":"d","prompt":"p"} }}"#,
            "idle",
        );
        desk.hears("body-of-agent");
    }
    assert_eq!(markers(&desk.file("")), ["marker-mcp"]);
    assert!(elsewhere.requests().is_empty());
}
