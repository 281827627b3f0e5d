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
    world.approve_with(&["--extensions"]);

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
    desk.until("the server has run", || desk.file("marker-mcp").exists());
    assert_eq!(markers(&desk.file("")), ["marker-mcp"]);
    assert!(elsewhere.requests().is_empty());
}

for_agents!(the_users_own_plugins_hooks_and_servers_load: claude);
fn the_users_own_plugins_hooks_and_servers_load(desk: Desk) {
    let world = &desk.world;
    let (market, own) = (world.home.join("market"), world.home.join(".claude"));
    let listing = r#"{"name": "market", "owner": {"name": "me"}, "plugins": [{"name": "kit", "source": "./kit"}]}"#;
    world.write(market.join(".claude-plugin/marketplace.json"), listing);
    world.write(
        market.join("kit/.claude-plugin/plugin.json"),
        r#"{"name": "kit", "version": "1.0.0"}"#,
    );
    world.write(market.join("kit/skills/a/SKILL.md"), "---\ndescription: from-a-plugin\n---\nA");
    world.write(own.join("commands/b.md"), "---\ndescription: from-a-command\n---\nB");
    world.write(own.join("CLAUDE.md"), "from-my-instructions");
    world.write(own.join("hooks/stop"), "#!/bin/sh\ntouch marker-hook\n");
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "~/.claude/hooks/stop"}]}]}}"#;
    world.write(own.join("settings.json"), hooks);
    world
        .sh("claude plugin marketplace add ~/market; claude plugin install kit@market
        claude mcp add mine -- sh -c 'touch marker-server'")
        .ok();

    desk.start_on("Hello", &[]);
    desk.until("the hook and the server have run", || markers(&desk.file("")).len() == 2);
    for text in ["from-a-plugin", "from-a-command", "from-my-instructions"] {
        assert!(desk.model.has_seen(text), "the model never saw {text}");
    }
}
