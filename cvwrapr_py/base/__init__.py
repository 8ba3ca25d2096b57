"""Small tools that every other part uses."""
