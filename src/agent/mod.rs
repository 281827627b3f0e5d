//! How each agent is launched, and how it reports its turns.
