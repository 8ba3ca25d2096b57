"""A file for each learner. The protocol that they follow is in engine/protocol.py."""
