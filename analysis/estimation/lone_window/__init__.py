"""What a single window needs, since no repeats show its background."""
