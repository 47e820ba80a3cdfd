def test_other_sites_are_refused(serve, bank, star):
    client = serve(bank.path, learning=True)
    own = str(client.base_url).rstrip("/")
    for headers in (
        {"host": "site.example"},
        {"host": "localhost.site.example", "origin": "http://localhost.site.example"},
        {"origin": "http://site.example"},
        {"origin": "http://127.0.0.1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ):
        assert client.post("/predict", content=star.read_bytes(), headers=headers).status_code == 403
        assert client.delete("/tasks?name=shapes", headers=headers).status_code == 403
    for headers in {"origin": own, "sec-fetch-site": "same-origin"}, {"host": "LOCALHOST:1"}, {"host": "[::1]"}:
        assert len(client.get("/tasks", headers=headers).json()) == 3
    page = client.get("/", headers={"sec-fetch-site": "cross-site"}).raise_for_status()
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_a_token_guards_all_that_tells_of_the_bank(serve, bank):
    client = serve(bank.path, token="secret", learning=True)
    paths = client.get("/openapi.json").json()["paths"]
    assert paths.pop("/health") and client.get("/health").status_code == client.get("/").status_code == 200
    assert {"/predict", "/tasks", "/metrics"} < paths.keys()
    for path, methods in paths.items():
        for method, operation in methods.items():
            assert operation["security"]
            for given in b"", b"Bearer", b"Bearer secre", b"Basic secret", b"Bearer s\xe9cret":
                assert client.request(method, path, headers={b"authorization": given}).status_code == 401
    allowed = {"authorization": "Bearer secret", "host": "bank.example"}
    assert client.get("/tasks", headers=allowed | {"origin": "https://bank.example"}).status_code == 200
    assert client.get("/tasks", headers=allowed | {"origin": "https://site.example"}).status_code == 403
