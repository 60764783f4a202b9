# A GitHub workflow. When the workflow "Tests" fails on a push, it tries a fix, and attaches the report and the patch.
# Set the variables RESIDENTS_SOURCE (git+URL of Residents) and RESIDENTS_MODEL, and the model's key as a secret.
name: Fix the build

on:
  workflow_run:
    workflows: [Tests]
    types: [completed]

permissions:
  contents: read

jobs:
  fix:
    # Only pushes: code from a fork must not run beside your key.
    if: github.event.workflow_run.conclusion == 'failure' && github.event.workflow_run.event == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          persist-credentials: false
      - name: Install the project, as "Tests" does
        run: python3 -m venv .venv && .venv/bin/pip install -e . pytest
      - name: Install Residents
        run: pipx install "$SOURCE"
        env:
          SOURCE: ${{ vars.RESIDENTS_SOURCE }}
      - id: fix
        name: Fix
        run: residents fix --max-minutes 20 --max-tokens 500000
        env:
          RESIDENTS_MODEL: ${{ vars.RESIDENTS_MODEL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - id: report
        name: Report
        if: ${{ !cancelled() && steps.fix.outcome != 'skipped' }}
        run: |
          residents report --markdown >> "$GITHUB_STEP_SUMMARY"
          residents report --out "$RUNNER_TEMP/evidence/report.html"
          residents export --out "$RUNNER_TEMP/evidence/package"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        with:
          name: residents
          path: ${{ runner.temp }}/evidence
