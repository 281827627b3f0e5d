//! Real agents, signed in to a scripted model.

use super::World;
use super::model_server::ModelServer;

/// The key that every agent is given.
pub const KEY: &str = "sk-made-up-0123456789abcdefghij";

impl World {
    /// Puts the real `claude`, `codex`, `gemini` or `aider` on the `PATH`, with a made-up key for a
    /// new scripted model. Call it inside [`super::in_private_network`].
    #[track_caller]
    pub fn sign_in(&mut self, agent: &str) -> ModelServer {
        assert!(super::network::is_private(), "a real agent must run in a private network");
        let model = ModelServer::start();
        let url = model.url.as_str();
        self.install(&[agent]);
        let variables: &[(&str, &str)] = match agent {
            "claude" => &[
                ("ANTHROPIC_API_KEY", KEY),
                ("ANTHROPIC_BASE_URL", url),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ],
            "codex" => {
                let config = format!(
                    "model = 'scripted'\nmodel_provider = 'scripted'\n\
                     [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\n\
                     env_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n"
                );
                self.write(self.home.join(".codex/config.toml"), config);
                &[("SCRIPTED_KEY", KEY)]
            }
            "gemini" => {
                let settings = r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}}"#;
                self.write(self.home.join(".gemini/settings.json"), settings);
                &[
                    ("GEMINI_API_KEY", KEY),
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_MODEL", "gemini-2.5-flash"),
                ]
            }
            "aider" => &[
                ("ANTHROPIC_API_KEY", KEY),
                ("ANTHROPIC_API_BASE", url),
                ("AIDER_MODEL", "anthropic/claude-sonnet-4-5"),
            ],
            _ => panic!("{agent} is not an agent that the tests install"),
        };
        self.env.extend(variables.iter().map(|(name, value)| ((*name).into(), value.into())));
        model
    }
}
