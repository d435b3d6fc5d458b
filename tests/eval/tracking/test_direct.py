from leadline.eval.tracking.direct import add_directly


def test_a_private_certificate_authority_is_left_to_mlflows_client(monkeypatch, server):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ours.pem")
    assert add_directly(server.url.replace("http:", "https:"), "run", {}, []) is False
