"""Schemathesis: whatever is sent, the answer is one that the OpenAPI document describes, and never a 5xx."""

import subprocess
import sys

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,"
    "response_headers_conformance,ignored_auth"
)


def test_generated_requests_get_documented_answers(start_service, stocked_path, packs, tmp_path):
    service = start_service(store=stocked_path, query_timeout=60)
    # Invented ids would only ever get 404, so the routes that read are also given a product that exists.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [[operations]]
        include-method = "GET"
        parameters = {{ "path.product_id" = "{packs[0].product_id}", "path.image_id" = "front" }}
    """)
    options = ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", "15", "--generation-deterministic"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options]
    authorised = ["--header", f"Authorization: Bearer {service.key}", "--request-timeout", "60"]
    run = subprocess.run([*command, *authorised], cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    assert 'code="200",method="GET",route="/v1/products/{product_id}/images' in service.http.get("/metrics").text
    assert "Traceback" not in service.output()
