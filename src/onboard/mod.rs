//! Getting a repository ready: hooks, a first config, and a health check.
