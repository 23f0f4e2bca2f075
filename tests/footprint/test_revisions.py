from alembic.script import ScriptDirectory

from gateway.directory import migrating


def test_the_scripts_names_give_the_revisions_that_alembic_finds():
    found = ScriptDirectory(migrating._SCRIPTS).walk_revisions()

    assert migrating.known_revisions() == [each.revision for each in found]
