"""Three real sessions in three states, for the tests of the views, their benchmark and their picture."""

from tests.client.steps import background_agent, background_shell, call, say

STATES = {"api": "needs_input", "web": "finished", "docs": "working"}
COUNTS = "1 needs input, 1 finished, 1 working"


def three_sessions(claude, model, review, **options):
    """`api` asks permission, `web` has finished beside a server, and `review` holds `docs`'s subagent."""
    scripts = {
        ("web", "storefront"): (
            background_shell("tail -f /dev/null", "Start the dev server"),
            say("Serving."),
        ),
        ("api", "orders"): (call("Write", file_path="migration.sql", content="select 1;"), say("Written.")),
        ("docs", "handbook"): (
            background_agent(model.script(say("Found two.", review)), "Check the links"),
            say("Started."),
            say("Two links are broken."),
        ),
    }
    sessions, top = {}, claude.project
    claude._skip_onboarding(top.parent / ".claude.json")  # which trusts the folders below too
    for (name, folder), steps in scripts.items():
        claude.project = top / folder
        claude.project.mkdir()
        sessions[name] = claude.interactive(name=name, **options)
        sessions[name].type(model.script(*steps))
    claude.project = top
    review.wait_until_reached()
    sessions["docs"].wait_for_screen("Started.")
    return sessions
