"""What users pass, checked and turned into plain arrays. Every message names its argument."""
