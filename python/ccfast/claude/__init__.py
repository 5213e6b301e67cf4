"""All that is known of Claude Code, as typed values. Differences between its versions end here."""
