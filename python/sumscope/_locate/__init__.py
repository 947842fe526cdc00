"""`sumscope locate`, and the culprits of `check`. docs/architecture.md says how the parts fit."""
