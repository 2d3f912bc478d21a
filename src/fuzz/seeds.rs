//! Small, well-formed inputs that between them use most of each format.

pub use crate::formats::coverage::tests::REPORTS as COVERAGE;

pub const SHELL: &[&str] = &[
    "set -eo pipefail\nA=1 B=\"x $A\" cargo test --locked 2>&1 | tee 'a b' >> log && echo ${B:-c} || exit 1\n",
    "f() { cd \"$1\"; shift; make \"$@\"; }\nfor d in a b{1,2}; do (f $d test) & done; wait\n! grep -q $'a\\n' x\n",
    "if [ -z \"$(gofmt -l .)\" ]; then :; elif [[ $a == b* ]]; then exit 0; else false; fi\ncase $1 in a|b) x;; *) y;; esac\n",
    "cat <<EOF | sh\nnpm test $X\nEOF\nwhile read -r f; do bash -c \"ruff $f\"; done < <(git ls-files) # c\n",
    "export P=${P#a}:`pwd` N=$((1 + 2)); a=(x 'y z'); eval \"${a[@]}\"; trap 'rm x' EXIT; source ./script.sh\n",
    "env -u A timeout 5 uv run --with x python -m pytest \\\n  -k 'a or b'; git ls-files | xargs -n1 npx -y prettier@3 -c\n",
];

pub const MAKE: &[&str] = &[
    "A ?= -a\nB := $(A) ${V}\nB += $(shell ls) \\\n  c\nexport B\n.PHONY: all\nall: check\ncheck: lint a.o | b\n\t@cargo test $(B) $$X $@\n\t-$(MAKE) lint\nlint: ; ruff $(B:a=b)\n%.o: %.c\n\tcc $< $^\n",
    "include Makefile\nifeq ($(V),1)\nC = $(if $(V),a,b) $(D)\nelse\nC = $(C)\nendif\ndefine D\nx $(1)\nendef\n.ONESHELL:\ncheck: C = 1\ncheck::\n\tcd a\n\t$(call D,$(C)) # c\n",
];

pub const JUST: &[&str] = &[
    "set shell := ['bash', '-c']\nexport a := \"x\" + 'y'\nb := a / `pwd`\nalias c := check\n\ndefault: (check 'b')\n\n[no-cd]\n@check $p='1' *rest: lint && lint\n  cargo test {{p}} {{ b }} \\\n    {{rest}}\n  -just lint\n\nlint:\n  #!/bin/sh\n  ruff {{{{ {{a}}\n",
];

pub const PACKAGE: &[&str] = &[
    r#"{"name": "a", "workspaces": ["p/*"], "scripts": {"pretest": "run-s lint:* 'b -- {1}'", "lint:a": "tsc -b && npm run b",
"test": "cross-env A=1 vitest", "b": "concurrently \"npm:lint:*\" \"pnpm -r --filter a... test\"; yarn test"}}"#,
    "{ // a\n\"a\": [1, /* b */ \"//\\\"\",],}",
];

pub const YAML: &[&str] = &[
    "%YAML 1.2\n---\na: &a [1, {b: 'c''d'}, \"e\\u00e9\"] # f\n? g\n: *a\nh: |+2\n\n   i\nj: >-\n  k\n  l\n...\n--- !!map\n- - ~\n",
    "inputs: {a: {default: b}}\nruns:\n  using: composite\n  steps:\n    - parallel: [run: a, uses: ./b]\n    - {run: c, shell: bash}\n",
];

pub const WORKFLOWS: &[&str] = &[
    "on: {push: {branches: ['**', '!a+']}}\nenv: {A: '${{ secrets[matrix.a] }}'}\njobs:\n a:\n  runs-on: ${{ matrix.os }}\n  strategy:\n   matrix: {os: [linux, macos], b: [{c: 1}], include: [d: 2], exclude: [os: macos]}\n  steps:\n  - if: matrix.b.c >= 1 && !(contains(github.ref, 'it''s') || failure())\n    run: make ${{ format('{0}}}', fromJSON('[1]')[0]) }} ${{ env.A }}\n",
    "on: [pull_request, workflow_call]\npermissions: write-all\ndefaults: {run: {shell: 'bash -e {0}', working-directory: a}}\njobs:\n a:\n  steps:\n  - &s {uses: actions/checkout@v4, with: {path: a}} # v1\n  - *s\n  - run: |\n      echo \"B=1\" >> $GITHUB_ENV\n      npm test ${{ join(needs.*.result, ' ') }}\n b: {needs: a, uses: ./.github/workflows/ci.yml, secrets: inherit}\n",
];

pub const LOCKFILES: &[&str] = &[
    r#"{"lockfileVersion": 3, "packages": {"": {"dependencies": {"@s/a": "^1"}}, "node_modules/b": {"link": true, "resolved": "b"},
"node_modules/@s/a": {"version": "1.0.0", "resolved": false, "optional": true, "dependencies": {"b": "*"}}}}"#,
    "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      a: {specifier: ^1, version: 1.0.0(b@2)}\npackages:\n  a@1.0.0: {resolution: {integrity: x}}\nsnapshots:\n  a@1.0.0(b@2): {}\n",
    "lockfileVersion: '6.0'\npackages:\n  /@s/a@1.0.0:\n    dependencies: {b: 2.0.0}\n",
    "# yarn lockfile v1\n\n\"@s/a@>= 1\", a@^1:\n  version \"1.0.0\"\n  resolved \"a.tgz#1\"\n  optionalDependencies:\n    b \"^2\"\n",
    "__metadata:\n  version: 8\n\"a@npm:^1, a@npm:1\":\n  version: 1.0.0\n  resolution: \"a@virtual:1#workspace:.\"\n  dependenciesMeta: {b: {optional: true}}\n",
    r#"const RAW_RUNTIME_STATE =
'{\
"packageRegistryData": [["a", [["virtual:1#npm:1", {"packageLocation": "./", "packageDependencies": [["b", ["c", "npm:1"]], ["d", null]]}]]]]}';"#,
    "version = 1\n[[package]]\nname = \"a\"\nversion = \"1.0\"\nsource = { editable = \".\" }\n",
    "npm:@s/a@>= v1.2.x <2 || 1 - 2.0.0-rc.1+b || ~1",
];

pub const CONFIG: &[&str] = &[
    "base = 'main'\njobs = 2\nmax_age = '1h 30m'\nenv.A = 'b'\n[[stage]]\nname = 'a'\neach = ['p/*', '!p/{a,b}']\nrun = ['x', \"y\"]\ninputs = '/s/**'\ntimeout = '90s'\n[[stage]]\nname = 'b'\nneeds = 'a'\nuses = 'coverage'\nwith = { report = 'c', lines = 90.5, floors = { 'a/**' = { lines = 0 } } }\n",
    "[parity]\nexempt = [{ command = 'a *', reason = 'needs the hosted grid' }]\n[agent]\ntest_patterns = ['a+ (b)']\n[[stage]]\nname = 'g'\nuses = 'guards'\n[stage.with]\nonly = 'skills'\noff.job-timeouts = 'a'\nskills.eval_cases = 1\n",
    "[[stage]]\nname = 's'\nuses = 'smoke'\nwith.servers = [{ start = 'a', mcp = 'http', tool = 't', arguments = { a = 1 } }]\n[[stage]]\nname = 'b'\nuses = 'boot'\nwith = { start = 'a', step_timeout = '5m', allow_ports = [3000], routes = [{ path = '/a', status = 200, headers = { a = 'b' } }] }\n",
];

pub const PRE_PUSH: &[&str] = &["HEAD@{1 day ago} 0123456789abcdef0123456789abcdef01234567 refs/heads/a \
    0000000000000000000000000000000000000000\n(delete) 0000000000000000000000000000000000000000 refs/tags/b \
    0123456789abcdef0123456789abcdef01234567\n"];

pub const AGENT: &[&str] = &[
    r#"{"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"}"#,
    r#"{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash", "duration_ms": 12,
"tool_input": {"command": "A=1 cargo test -q 2>&1 | tail -3"}, "tool_response": {"stdout": "ok", "interrupted": false}}"#,
    r#"{"hook_event_name": "AfterTool", "session_id": "s", "tool_name": "run_shell_command", "duration_ms": 1,
"tool_input": {"command": "pytest"}, "tool_response": {"llmContent": "Output: a\nExit Code: 1\nProcess Group PGID: 2"}}"#,
    r#"{"hook_event_name": "Stop", "session_id": "s", "stop_hook_active": false, "background_tasks": [],
"last_assistant_message": "It wasn’t `ready`, but all tests pass."}"#,
];
