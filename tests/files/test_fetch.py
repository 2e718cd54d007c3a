import pytest

from hotplate import InputError
from hotplate.files import MAX_FILE_BYTES
from hotplate.files.fetch import fetch
from tests.support.web import web  # noqa: F401


def test_only_the_login_in_the_url_is_sent_and_not_past_a_redirect(web, tmp_path, monkeypatch):  # noqa: F811
    (tmp_path / "netrc").write_text("default login me password private")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    url = web.serve("/old", b"never ends", hold_at=1, redirect=web.serve("/new", b"text"))
    assert fetch(url) == fetch(url.replace("://", "://me:%E2%82%AC@")) == b"text"
    logins = [headers.get("Authorization") for _, headers in web.requests]
    assert logins == [None, None, "Basic bWU64oKs", None]


def test_failures_name_their_cause_and_no_secret(web, monkeypatch):  # noqa: F811
    monkeypatch.setattr("hotplate.files.fetch.FETCH_SECONDS", 1)
    for url, words in [
        (web.serve("/cut", b"0123456789", cut_at=4), "cut short"),
        (web.serve("/vast", b" " * (MAX_FILE_BYTES + 1)), "larger than the limit"),
        (web.serve("/silent", b"0123456789", hold_at=4), "timed out"),
        (web.serve("/circle", redirect="/circle"), "redirects"),
        (web.url("/").replace("http:", "https:"), "SSL"),
        ("http://127.0.0.1:port/", "not valid"),
    ]:
        with pytest.raises(InputError, match=words) as caught:
            fetch(url.replace("://", "://me:hunter2@") + "?signature=hunter2")
        assert "hunter2" not in str(caught.value)
