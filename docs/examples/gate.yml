# Copy this to .github/workflows/gate.yml. It expects Leadline among your project's dependencies, and a baseline
# made with the same settings as the run below: leadline promote RUN --to evals/baseline.json
name: Gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v6
      - run: uv sync --locked

      - name: Keep the judge's model between runs
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/leadline
            ~/.cache/huggingface
          key: leadline-${{ hashFiles('uv.lock') }}

      - name: Run the agent
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # pull requests from forks do not get it
        run: >-
          uv run leadline run model=openai_small dataset=file dataset.path=evals
          budget_usd=5 tracking.enabled=false out=candidate

      # Exit 1 (a regression) and exit 2 (cannot tell) both fail the job.
      - name: Gate
        run: >-
          uv run leadline gate evals/baseline.json candidate
          --markdown "$GITHUB_STEP_SUMMARY" --junit gate.xml

      - name: Keep the run, to audit or to promote
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: candidate
          path: |
            candidate
            gate.xml
