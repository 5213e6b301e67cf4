"""All that is known of Claude Code, as typed values. Only this package deals with its versions."""
