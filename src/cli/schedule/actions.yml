# Set these under the repository's Settings, Secrets and variables, Actions:
#   variable THIRDSHIFT_GIT_URL   the git URL to build thirdshift from
#   variable THIRDSHIFT_CONFIG    the text of config.toml (optional)
#   secret   THIRDSHIFT_GH_TOKEN  a classic personal access token with the repo and workflow scopes. A fine-grained
#                                 one cannot read checks, and pushes with a job's own GITHUB_TOKEN start no CI.
{%- match harness %}
{%- when HarnessName::Claude %}
#   secret   CLAUDE_CODE_OAUTH_TOKEN (from `claude setup-token`) or ANTHROPIC_API_KEY
{%- when HarnessName::Codex %}
#   secret   OPENAI_API_KEY
{%- else %}
#   secret   THIRDSHIFT_HARNESS_SETUP  a shell script that installs {@ harness.as_str() @} and logs it in
{%- endmatch %}
name: thirdshift {@ job.pass @}

on:
  schedule:
    - cron: "{@ job.cron_time() @}"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  {@ job.pass @}:
    runs-on: ubuntu-latest
    {%- if job.pass == "pickup" %}
    strategy:
      fail-fast: false
      matrix:
        # Each runner takes a different issue. Add numbers for more at once.
        runner: [1, 2, 3]
    concurrency: thirdshift-pickup-${{ matrix.runner }}
    {%- else %}
    concurrency: thirdshift-{@ job.pass @}
    {%- endif %}
    env:
      GH_TOKEN: ${{ secrets.THIRDSHIFT_GH_TOKEN }}
      GIT_URL: ${{ vars.THIRDSHIFT_GIT_URL }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Find thirdshift's newest commit
        id: source
        run: |
          commit=$(git ls-remote --exit-code "${GIT_URL:?set the variable THIRDSHIFT_GIT_URL}" HEAD)
          echo "commit=${commit:0:40}" | tee -a "$GITHUB_OUTPUT"
      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: ~/.cargo/bin/thirdshift
          key: thirdshift-${{ runner.os }}-${{ steps.source.outputs.commit }}
      - name: Build thirdshift
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          COMMIT: ${{ steps.source.outputs.commit }}
        run: cargo install --locked --git "$GIT_URL" --rev "$COMMIT"
      # Saved now, before any agent has run on this machine.
      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: ~/.cargo/bin/thirdshift
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - name: Install {@ harness.as_str() @}
        {%- match harness %}
        {%- when HarnessName::Claude %}
        run: npm install --global @anthropic-ai/claude-code
        {%- when HarnessName::Codex %}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          npm install --global @openai/codex
          printenv OPENAI_API_KEY | codex login --with-api-key
        {%- else %}
        env:
          SETUP: ${{ secrets.THIRDSHIFT_HARNESS_SETUP }}
        run: bash -ec "${SETUP:?set the secret THIRDSHIFT_HARNESS_SETUP}"
        {%- endmatch %}
      - name: Install the sandbox
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Set up git and thirdshift
        env:
          CONFIG: ${{ vars.THIRDSHIFT_CONFIG }}
        run: |
          gh auth setup-git
          git config --global user.name "$(gh api user --jq .login)"
          git config --global user.email "$(gh api user --jq '"\(.id)+\(.login)@users.noreply.github.com"')"
          mkdir -p ~/.thirdshift
          printf '%s\n' "$CONFIG" > ~/.thirdshift/config.toml

      # timeout interrupts it before GitHub's six hours are up, so that the work is pushed.
      {%- if job.pass == "secure" %}
      # Its progress lines could give a finding away to whoever can read this log.
      {%- endif %}
      - name: Run thirdshift {@ job.pass @}
        {%- if harness == HarnessName::Claude %}
        env:
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        {%- endif %}
        run: exec timeout --foreground 340m thirdshift {@ job.pass @} --harness {@ harness.as_str() @}{% if job.pass == "secure" %} 2>/dev/null{% endif %}
