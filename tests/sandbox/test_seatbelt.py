"""The profile as text. On macOS the behaviour tests run it too."""

from pathlib import Path

from residents.sandbox.mounts import arrange, itself
from residents.sandbox.walls import seatbelt_arguments

TREE = '/Users/me/a "b") (allow default'
MOUNTS = arrange(
    [itself("read", Path(TREE, ".git")), itself("write", Path(TREE)), itself("hide", Path("/Users/me"))],
    [itself("read", Path("/Users/me/.pyenv")), itself("read", Path("/usr/lib"))],
)


def profile(network=False):
    *parameters, flag, text, end = seatbelt_arguments(MOUNTS, network)
    assert (flag, end, set(parameters[::2])) == ("-p", "--", {"-D"})
    return text, dict(parameter.split("=", 1) for parameter in parameters[1::2])


def test_deeper_rules_come_later_and_so_decide():
    text, paths = profile()

    def rules(operation):
        lines = (line for line in text.splitlines() if f" {operation} (subpath" in line)
        return [(line[1:].split()[0], paths[line.split('"')[1]]) for line in lines]

    places = ["/Users/me", "/Users/me/.pyenv", TREE, f"{TREE}/.git"]
    assert rules("file-read-data") == list(zip(["deny", "allow", "allow", "allow"], places, strict=True))
    assert rules("file-write*") == list(zip(["deny", "deny", "allow", "deny"], places, strict=True))
    assert text.index("(deny file-write*)") < text.index("(allow file-write*")


def test_no_path_is_part_of_the_profile():
    text, _ = profile()
    assert "Users" not in text
    assert all(line.count("(") == line.count(")") for line in text.splitlines())


def test_only_loopback_is_open_until_the_network_is_granted():
    closed, granted = profile()[0], profile(network=True)[0]
    assert "(deny network*)" in closed and '(remote ip "localhost:*")' in closed and "(remote ip)" not in closed
    assert "(deny network*)" in granted and "(remote ip)" in granted
