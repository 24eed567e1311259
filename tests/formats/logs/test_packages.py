import pytest

from ciview.formats.logs import versions


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("Successfully installed Typing_Extensions-4.1 six-1.16", {"typing-extensions": "4.1", "six": "1.16"}),
        ("Requirement already satisfied: six>=1.5 in /venv (from dateutil) (1.16.0)", {"six": "1.16.0"}),
        ("#9 2.301  + polars==2.2.0", {"polars": "2.2.0"}),
        ("  - Installing rich (15.0.1)", {"rich": "15.0.1"}),
        ("  numpy    conda-forge/linux-64::numpy-2.4.0-py312h1_0", {"numpy": "2.4.0"}),
        ("+ @shop/ui 1.2.3", {"@shop/ui": "1.2.3"}),
        ("   Compiling syn v2.0.1\n   Compiling syn v1.0.9\n   Compiling shop v0.1.0 (/src)", {"syn": "1.0.9, 2.0.1"}),
        ("go: downloading golang.org/x/net v0.30.0", {"golang.org/x/net": "v0.30.0"}),
        ("[INFO] Downloaded from central: https://r.org/junit/junit/4.13/junit-4.13.jar (3 kB)", {"junit": "4.13"}),
        ("Setting up libssl3:amd64 (3.0.2-1) ...", {"libssl3": "3.0.2-1"}),
        ("Digest: sha256:ab12\nStatus: Downloaded newer image for redis:7", {"redis:7": "sha256:ab12"}),
        ("#4 [base 1/3] FROM images.example/node:22@sha256:cd34", {"images.example/node:22": "sha256:cd34"}),
        ("Download action repository 'actions/cache@v5' (SHA:ef56)", {"actions/cache": "ef56"}),
        ("+ sleep 1.5\nassert total==3\nInstalling dependencies", {}),
    ],
)
def test_versions(log, expected):
    assert versions(log) == expected
