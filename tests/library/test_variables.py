import pytest

from residents.domain.errors import SetupError
from residents.episode.secrets import Secrets
from residents.families.tool.connectors.mcp_settings import servers_in
from residents.library.variables import expanded, reference_to, seems_a_key


@pytest.mark.parametrize(
    ("name", "value", "is_key"),
    [
        ("", "--header Authorization: Bearer Qwertyuiopas", True),
        ("HEADERS", '{"Authorization": "Bearer ntn_abcdefgh"}', True),
        ("GITLAB_PAT", "abcdef", True),
        ("DB_PWD", "hunter", True),
        ("API_KEY", "${OTHER:-literal}", True),
        ("ANYTHING", "a1b2c3d4e5f6a1b2c3d4e5f6", True),
        ("Authorization", "Bearer ${KEY}", False),
        ("", "--header Authorization: Bearer ${KEY}", False),
        ("", "--max-token 100000000", False),
        ("KEY_FILE", "/etc/shop/key", False),
        ("PROJECT", "billing-service", False),
    ],
)
def test_what_is_taken_for_a_key(name, value, is_key):
    assert seems_a_key(value, Secrets(), name) is is_key


def test_a_key_is_not_taken_for_the_name_of_its_variable():
    with pytest.raises(SetupError, match="not its value"):
        reference_to("a1b2c3d4e5f6")


def test_an_editors_settings_are_read_as_it_saves_them(tmp_path):
    servers = servers_in('{"servers": {"notes": {"command": "${workspaceFolder}/notes"}}}'.encode("utf-16"))
    assert expanded(servers["notes"]["command"], is_key=False, root=tmp_path) == f"{tmp_path}/notes"
