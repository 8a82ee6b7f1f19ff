"""Installing and removing the hooks: git's here, and each agent's through its host."""
