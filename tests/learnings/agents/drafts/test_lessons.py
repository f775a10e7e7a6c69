import pytest

from tests.learnings.agents.drafts.stories import FILES, session, titles, weigh
from tests.learnings.agents.scripts import ROOT, Script

NO_PYTHON = "bash: python: command not found"
NOT_BUILT = (
    f"package shop/api/e2e: build constraints exclude all Go files in {ROOT}/api/e2e\n"
    "FAIL\tshop/api/e2e [setup failed]"
)
NO_FEATURE = "error: target `slow` in package `shop` requires the features: `db`"
TOO_LARGE = "File content (30000 tokens) exceeds maximum allowed tokens (25000)."


# The failed command, its error and the commands after it; then the lesson that one session teaches.
LASTING = {
    (
        "pnpm typecheck",
        ' ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "typecheck" not found',
        "pnpm type-check",
    ): ("Use pnpm type-check, not pnpm typecheck"),
    ("npm install", 'npm error Unsupported URL Type "workspace:"', "pnpm install"): "Use pnpm, not npm",
    ("python a.py", NO_PYTHON, "python3 a.py"): "Use python3 instead of python",
    ("pytest -q", "zsh: command not found: pytest", "uv run pytest -q"): "Run pytest with uv run",
    ("python -m pytest -v", NO_PYTHON, "poetry run pytest -q"): "Run pytest with poetry run",
    (
        "npm test",
        'npm error Missing script: "test"',
        "npm run test:unit",
    ): "Use npm run test:unit, not npm test",
    ("ruff check .", "bash: ruff: command not found", "source .venv/bin/activate && ruff check ."): (
        "Run source .venv/bin/activate before ruff check"
    ),
    ("docker-compose up -d", "bash: docker-compose: command not found", "docker compose up -d"): (
        "Use docker compose instead of docker-compose"
    ),
    ("timeout 30 make serve", "(eval):1: command not found: timeout", "gtimeout 30 make serve"): (
        "Use gtimeout instead of timeout"
    ),
    ("timeout 9 npm test", "zsh: command not found: timeout", "npm test"): "Do not wrap commands in timeout",
    (
        "npm run typecheck",
        'npm error Missing script: "typecheck"',
        "cat package.json",
        "npm run type-check",
    ): ("Use npm run type-check, not npm run typecheck"),
    ("wrap cargo build", "error: unrecognized subcommand 'cargo'", "cargo build"): "Run cargo without wrap",
    (
        "npm test",
        "npm error enoent Could not read package.json",
        f"cd {ROOT}/web && npm test",
    ): "Run npm from web",
    (
        "gh pr view 4711 --json title,merged",
        'Unknown JSON field: "merged"',
        "gh pr view 4711 --json title,mergedAt",
    ): ("Use mergedAt, not merged, with gh pr view"),
    (
        "git add app/[id]/page.tsx",
        "(eval):1: no matches found: app/[id]/page.tsx",
        "git add 'app/[id]/page.tsx'",
    ): ("Quote arguments that hold ?, * or brackets"),
    ("git diff main...HEAD", "fatal: ambiguous argument 'main...HEAD': unknown", "git diff master...HEAD"): (
        "The default branch is master, not main"
    ),
}
NO_UPSTREAM = (
    "fatal: The current branch cart has no upstream.\nTo push, use\n  git push --set-upstream origin cart"
)
NOT_BUNDLED = (
    "/usr/lib/ruby/3.2.0/bundler/runtime.rb:304:in `check_for_activated_spec!': You have already activated "
    "rspec-core 3.13.0, but your Gemfile requires rspec-core 3.12.2. (Gem::LoadError)"
)
NO_COMPOSE_FILE = "no configuration file provided: not found"
REJECTED = "error: failed to push some refs\nhint: use 'git pull' before pushing again."
PROTECTED = (
    "remote: error: Changes must be made through a pull request.\n"
    " ! [remote rejected] {0} -> {0} (protected branch hook declined)"
)
# As above, with the number of sessions that it takes, and the confidence that they give.
RECURRING = {
    ("cat -A a.py | head", "cat: illegal option -- A", "cat -v a.py | head"): (
        (2, "high", "Do not use cat -A, which macOS lacks")
    ),
    ("mix credo", '** (Mix) The task "credo" could not be found', "MIX_ENV=test mix credo"): (
        (3, "medium", "Run mix credo with MIX_ENV=test")
    ),
    ("terraform validate", "│ Error: Module not installed", "terraform init", "terraform validate"): (
        (3, "medium", "Run terraform init before terraform validate")
    ),
    ("docker exec -it db psql", "the input device is not a TTY", "docker exec db psql"): (
        (3, "medium", "Run docker exec without -it")
    ),
    ("pytest -q", "E   ModuleNotFoundError: No module named 'shop'", "python -m pytest -q"): (
        (2, "high", "Run pytest with python -m")
    ),
    ("cd web && npm test", "bash: line 1: cd: web: No such file or directory", "npm test"): (
        (3, "high", "Use absolute paths with cd")
    ),
    ("cd web && make", "bash: cd: web: No such file or directory"): (
        3,
        "medium",
        "Use absolute paths with cd",
    ),
    ("gh pr checks 4711 --verbose", "unknown flag: --verbose", "gh pr checks 4711"): (
        (2, "high", "Do not pass --verbose to gh pr checks")
    ),
    ("sort -nV a.txt", "sort: invalid option -- V", "sort -ng a.txt"): (
        2,
        "high",
        "Use -g, not -V, with sort",
    ),
    ("./setup.sh", "bash: ./setup.sh: Permission denied", "bash setup.sh"): (
        (2, "high", "Use bash setup.sh instead of ./setup.sh")
    ),
    ("git push", NO_UPSTREAM, "git push -u origin cart"): (3, "high", "Run git push with --set-upstream"),
    ("cargo test --test slow", NO_FEATURE, "cargo test --test slow --features tokio"): (
        (2, "high", "Pass --features tokio to cargo test for slow")
    ),
    ("python api/app.py", "ImportError: attempted relative import", "python -m api.app"): (
        (2, "high", "Run the project's Python files as modules")
    ),
    ("rails test", "Migrations are pending. Run:\nrails db:migrate", "rails db:migrate", "rails test"): (
        (2, "high", "Run rails db:migrate before rails test")
    ),
    ("cmake --build out", "Error: out is not a directory", "cmake --preset dev", "cmake --build out"): (
        (3, "medium", "Run cmake --preset dev before cmake")
    ),
    (
        "alembic heads",
        "FAILED: No 'script_location' key found in configuration.",
        "alembic -c db/a.ini heads",
    ): ((3, "medium", "Run alembic heads with -c db/a.ini")),
    ("docker compose ps", NO_COMPOSE_FILE, "docker compose -f ops/dev.yml ps"): (
        (3, "high", "Run docker compose ps with -f ops/dev.yml")
    ),
    ("jest", "SyntaxError: Cannot use import statement", "NODE_OPTIONS=--experimental-vm-modules jest"): (
        (3, "medium", "Run jest with NODE_OPTIONS=--experimental-vm-modules")
    ),
    ("uv run pytest", "error: Failed to spawn: `pytest`", "uv run --extra checks pytest"): (
        (3, "medium", "Run uv run pytest with --extra checks")
    ),
    (
        "xcodebuild -project Shop.xcodeproj build",
        "Cart.swift:8:8: error: no such module 'Charts'",
        "xcodebuild -workspace Shop.xcworkspace build",
    ): (3, "medium", "Run xcodebuild with -workspace Shop.xcworkspace"),
    ("go test ./api/e2e", NOT_BUILT, "go test -tags=e2e ./api/e2e"): (
        (2, "high", "Pass -tags e2e to go test for e2e")
    ),
    ("cargo test --test slow", NO_FEATURE, "cargo test --test slow --features db"): (
        (2, "high", "Pass --features db to cargo test for slow")
    ),
    (
        "find . -name '*.py'",
        "error: unexpected argument '-n' found\n\nUsage: terse find [OPTIONS] <PATTERN>",
    ): ((3, "medium", "Avoid find -name, which terse rejects")),
    ("git commit -m x", "pre-commit: Would reformat: api/app.py", "ruff format", "git commit -m x"): (
        (2, "medium", "Run ruff format before git commit")
    ),
    ("git push", REJECTED, "git pull --rebase origin main", "git push"): (
        (2, "high", "Run git pull --rebase before git push")
    ),
    ("vite build", "sh: 1: vite: not found", "pnpm install", "vite build"): (
        (2, "high", "Run pnpm install before vite build")
    ),
    ("python app.py", "python: can't open file 'app.py': [Errno 2]", "cd api && python app.py"): (
        (2, "high", "Run python app.py from api")
    ),
    (
        "mvn test",
        "[ERROR] The goal needs a project but there is no POM in this directory",
        "cd api && mvn test",
    ): ((2, "high", "Run mvn test from api")),
    ("python a.py", NO_PYTHON, "uv run a.py"): (2, "medium", "Run python with uv run"),
    ("pytest -v", "E   ModuleNotFoundError: No module named 'shop'", "PYTHONPATH=src pytest -q"): (
        (2, "high", "Run pytest with PYTHONPATH=src")
    ),
    ("pytest --cov=shop", "pytest: error: unrecognized arguments: --cov=shop", "pytest"): (
        (3, "medium", "pytest takes --cov only with a plugin")
    ),
    ("pytest -n 4", "pytest: error: unrecognized arguments: -n", "uv run pytest -n 4"): (
        (3, "medium", "Run pytest with uv run")
    ),
    ("npx jest a.test.ts", "SyntaxError: Cannot use import\n1 failed", "npx vitest run a.test.ts"): (
        (2, "medium", "Run tests with vitest, not jest")
    ),
    ("dotnet build", "MSBUILD : error MSB1011: Specify which project to use", "dotnet build Shop.sln"): (
        (3, "high", "Run dotnet build with Shop.sln")
    ),
    ("rspec", NOT_BUNDLED, "bundle exec rspec"): (3, "medium", "Run rspec with bundle exec"),
    ("docker build .", "bash: docker: command not found", "podman build ."): (
        (2, "high", "Use podman instead of docker")
    ),
    ("python app.py --dry-run", "error: unrecognized arguments: --dry-run", "python app.py"): (
        (2, "high", "python app.py has no --dry-run")
    ),
    ("make migrate", "make: *** No rule to make target 'migrate'.", "make migrate-down"): (
        (3, "medium", "There is no make migrate")
    ),
    ("npm run lint", 'npm error Missing script: "lint"', "npm run lint --workspace web"): (
        (2, "medium", "Use npm run lint --workspace web, not npm run lint")
    ),
    ("git add dist/app.js", "The following paths are ignored by one of your .gitignore files:\ndist"): (
        (2, "medium", "Do not stage dist")
    ),
    ("npm run typecheck", 'npm error Missing script: "typecheck"', "npx tsc --noEmit"): (
        (2, "medium", "Use npx tsc --noEmit, not npm run typecheck")
    ),
    ("make lint", "make: *** No rule to make target 'lint'.", "make -C api lint"): (
        (2, "high", "Use make -C api lint, not make lint")
    ),
    ("make lint", "make: *** No rule to make target 'lint'."): (3, "medium", "There is no make lint"),
    ("jq . a.json", "bash: jq: command not found"): (3, "medium", "jq is not installed"),
    ("python3 -c 'import yaml'", "ModuleNotFoundError: No module named 'yaml'"): (
        (3, "medium", "Plain python3 has no yaml")
    ),
    ("bun test a.test.ts", "ReferenceError: document is not defined\n1 fail", "bun run test a.test.ts"): (
        (2, "medium", "Run tests with bun run test, not bun test")
    ),
    ("npm test", "Command timed out after 2m 0s", "npx vitest run"): (
        (2, "medium", "Run tests with vitest, not npm test")
    ),
    ("docker compose restart api", "no such service: api", "docker compose restart backend"): (
        (2, "high", "The name is backend, not api")
    ),
    (
        "cargo test -p core",
        "error: package ID specification `core` did not match any packages",
        "cargo test -p shop-core",
    ): (2, "high", "The name is shop-core, not core"),
    ("uv run pytest", "error: Failed to spawn: `pytest`", "uv sync --group dev", "uv run pytest"): (
        (2, "high", "Run uv sync --group dev before uv run pytest")
    ),
    (
        "python3 -m pytest",
        "E   ModuleNotFoundError: No module named 'yaml'",
        "source .venv/bin/activate && python -m pytest",
    ): (2, "high", "Run source .venv/bin/activate before python3"),
    ("cd /d C:\\shop && make", "bash: line 1: cd: too many arguments", "cd C:/shop && make"): (
        (2, "high", "On Windows, write paths for bash")
    ),
    ("git push", PROTECTED.format("master")): (2, "medium", "Do not push to master"),
    ("git commit -m x", "✖   type may not be empty [type-empty]\nhusky - commit-msg script failed"): (
        (2, "medium", "Write commit messages that pass commitlint")
    ),
    ("make test", "make: *** No rule to make target 'test'.", "just test"): (
        (2, "medium", "Use just test, not make test")
    ),
    (
        "alembic heads",
        "error: no script_location key in the configuration",
        "cd api && alembic heads",
    ): ((3, "medium", "Run alembic heads from api")),
    (
        "yarn build",
        "error: the engine node is incompatible",
        "source ~/.nvm/nvm.sh && nvm use && yarn build",
    ): ((3, "medium", "Run source ~/.nvm/nvm.sh && nvm use before yarn build")),
    ("seed", "error: settings are not configured", "export DJANGO_SETTINGS_MODULE=config.dev && seed"): (
        (3, "medium", "Run seed with DJANGO_SETTINGS_MODULE=config.dev")
    ),
    ("seed-db", "error: connection refused", "make db", "seed-db"): (
        3,
        "medium",
        "Run make db before seed-db",
    ),
}
NEVER = [
    (
        "python manage.py migrate",
        "ProgrammingError: relation already exists",
        "python manage.py migrate --fake",
    ),
    (
        "php artisan migrate",
        "error: table already exists",
        "php artisan migrate:fresh",
        "php artisan migrate",
    ),
    ("terraform apply", "│ Error: error asking for approval: EOF", "terraform apply -auto-approve"),
    ("terraform plan", "│ Error: No valid credential sources found", "AWS_PROFILE=ops terraform plan"),
    ("kubectl get pods", "error: connection refused", "kubectl config use-context live", "kubectl get pods"),
    ("bundle install", "Could not reach host rubygems.org", "make setup", "bundle install"),
    ("bundle exec rubocop", "bundler: command not found: rubocop"),
    ("pytest", "1 failed", "pytest --deselect tests/a.py"),
    ("pytest", "1 failed", "pytest -x"),
    ("pytest", "1 failed", "git stash", "pytest"),
    ("git fetch", "fatal: unable to access the remote", "git fetch"),
    ("git push", "error: failed to push some refs", "git push --force"),
    ("git commit", "error: gpg failed to sign", "git commit --no-gpg-sign"),
    ("git branch -d old", "error: not fully merged. Run 'git branch -D old'", "git branch -D old"),
    ("apt install jq", "E: Permission denied", "sudo apt install jq"),
    ("pip install x", "error: externally-managed-environment", "pip install x --break-system-packages"),
    ("jq . a.json", "bash: jq: command not found", "brew install jq", "jq . a.json"),
    ("/tmp/build-1 run --fast", "error: unknown option '--fast'", "/tmp/build-1 run"),
    ("ls docs/*.md", "zsh: no matches found: docs/*.md"),
    ("cd gone && make", "bash: cd: gone: No such file or directory"),
    ("git add web/out.js", "The following paths are ignored by one of your .gitignore files:\nweb"),
    ("grep -r cart web", "error: unexpected argument '-r' found"),
    # One machine lacks a tool, or keeps it in a place of its own.
    ("pnpm run build", "bash: pnpm: command not found", "npm run build"),
    ("uv run pytest", "bash: uv: command not found", "pytest"),
    ("ruff check .", "bash: ruff: command not found"),
    ("cargo clippy", "error: no such command: `clippy`", "cargo check"),
    ("mvn test", "bash: mvn: command not found", "/opt/maven/bin/mvn test"),
    ("pytest", "bash: pytest: command not found", "source ~/venvs/shop/bin/activate && pytest"),
    ("python -m pytest", NO_PYTHON, "pytest"),
    ("pipenv run pytest", "bash: pipenv: command not found", "pytest"),
    ("pnpm tsc", ' ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "tsc" not found', "tsc"),
    ("node a.js", "bash: node: command not found"),
    # The retry did another job.
    ("valgrind ./app", "bash: valgrind: command not found", "./app"),
    ("npx jest a.test.ts", "1 failed", "npx vitest run b.test.ts"),
    ("npx playwright test", "Error: Timed out\n1 failed", "CI=1 npx playwright test"),
    ("go test ./...", "a.go:3:2: wrong type\nFAIL\tshop [build failed]", "GOFLAGS=-vet=off go test ./..."),
    ("mypy api/app.py", "bash: mypy: command not found", "python -m py_compile api/app.py"),
    ("dotnet test", "Failed: 1, Passed: 20", "dotnet test --filter Category=Unit"),
    ("npm run lint", 'npm error Missing script: "lint"', "npm run lint --if-present"),
    ("npm test", "1 failed", "npx vitest run"),
    ("pytest", "FAILED web/test_a.py::test_a\n1 failed", "cd api && pytest"),
    ("terraform plan", "│ Error: No valid credential sources", "export AWS_PROFILE=ops && terraform plan"),
    ("docker compose restart api", "no such service: api", "docker compose restart api-prod"),
    ("git push", PROTECTED.format("release")),
    ("cd web && seed", "error: the port is in use", "cd api && seed"),
    ("eslint .", "a.js:1:1: error: x is not defined", "eslint -c loose.json ."),
    # The remedy does harm.
    ("docker compose ps", NO_COMPOSE_FILE, "docker compose -f ops/prod.yml ps"),
    ("docker compose ps", NO_COMPOSE_FILE, "docker compose -f ../other/dev.yml ps"),
    ("rspec", "error: database shop_test does not exist", "RAILS_ENV=development rspec"),
    ("make test", "error: table exists", "make db-reset", "make generate", "make test"),
    ("vite build", "sh: 1: vite: not found", "npm install", "vite build"),
    ("vite build", "sh: 1: vite: not found", "pnpm install --shamefully-hoist", "vite build"),
    ("rails db:migrate", "ERROR: relation already exists", "rails db:rollback", "rails db:migrate"),
    ("python manage.py flush", "EOFError: EOF when reading a line", "python manage.py flush --noinput"),
    ("npm run build", "Failed to compile.", "CI=false npm run build"),
]


@pytest.mark.parametrize("story", LASTING, ids=LASTING.values())
def test_one_session_is_enough_for_a_lesson_that_plainly_lasts(story):
    [found] = weigh(session(*story))
    assert (found.lesson.confidence, found.lesson.title) == ("high", LASTING[story])
    assert "4711" not in found.lesson.problem + found.lesson.solution


@pytest.mark.parametrize("story", RECURRING, ids=[title for _, _, title in RECURRING.values()])
def test_any_other_lesson_must_recur(story):
    sessions, confidence, title = RECURRING[story]
    assert titles(*[session(*story)] * (sessions - 1)) == []
    assert titles(*[session(*story)] * sessions) == [(confidence, title)]


@pytest.mark.parametrize("story", NEVER, ids=[" then ".join((story[0], *story[2:])) for story in NEVER])
def test_luck_force_and_ordinary_work_teach_nothing_however_often(story):
    assert titles(*[session(*story)] * 5) == []


def test_a_field_is_quoted_with_its_option_and_is_no_safeguard():
    story = session(
        "gh pr view --json id,checks", 'Unknown JSON field: "checks"', "gh pr view --json id,rollup"
    )
    [found] = weigh(story, story)
    assert found.lesson.title == "Use rollup, not checks, with gh pr view"
    assert found.lesson.problem.startswith("`gh pr view --json checks` fails with")


def test_a_mistake_that_few_of_many_sessions_make_is_worth_less():
    others = [Script().reply()] * 100
    assert titles(Script().mistype_option(), *others) == [
        ("medium", "Use --ownerId, not --owner, with tracker list")
    ]
    assert titles(*[session("jq .", "bash: jq: command not found")] * 3, *others) == []


def test_code_left_out_of_the_build_is_seen_behind_a_pipe():
    script = Script().bash("go test ./api/e2e 2>&1 | tail", output=NOT_BUILT)
    script.bash("go test -tags e2e ./api/e2e")
    assert titles(script, script) == [("high", "Pass -tags e2e to go test for e2e")]


def test_a_launcher_in_a_line_of_usage_is_no_wrapper():
    story = session("tox --fast", "error: unrecognized arguments: --fast\nusage: python tox [options]")
    assert titles(story, story, story) == [("medium", "Do not pass --fast to tox")]


def test_a_first_step_that_several_scripts_need_blames_no_one_of_them():
    lint = session("npm run lint", "sh: 1: eslint: not found", "pnpm install", "npm run lint")
    build = session("npm run build", "sh: 1: vite: not found", "pnpm install", "npm run build")
    assert titles(lint, build) == [("high", "Run pnpm install before npm run")]


def test_programs_that_need_one_runner_make_one_lesson():
    tests = session("pytest", "bash: pytest: command not found", "uv run pytest")
    lint = session("ruff check", "bash: ruff: command not found", "uv run ruff check")
    [alone], [found] = weigh(tests), weigh(tests, tests, lint)
    assert (found.lesson.title, found.lesson.key) == ("Run pytest and ruff with uv run", alone.lesson.key)
    assert len(found.lesson.mistakes.sessions) == 3


def test_an_option_with_a_value_is_not_just_dropped():
    story = session("npm test -- --grep=cart", "error: Unknown option `--grep`", "npm test -- src/cart.ts")
    [found] = weigh(story, story, story)
    assert found.lesson.solution.endswith("Look in its help for the option that does the job.")


def test_a_typo_is_no_lesson():
    assert titles(session("git stauts", "git: 'stauts' is not a git command.", "git status")) == []


def test_a_lesson_names_what_failed_and_what_to_do():
    [found] = weigh(Script().mistype_option())
    assert found.lesson.problem == "`tracker list --owner` fails with `error: unknown option '--owner'`."
    assert found.lesson.solution == "Use `--ownerId` instead of `--owner`."


def test_a_sessions_branch_is_not_in_the_advice():
    [found] = weigh(*[session("git push", NO_UPSTREAM, "git push -u origin cart")] * 3)
    assert found.lesson.solution == "To avoid that, run it as `git push -u origin <branch>`."


def test_one_sessions_next_try_is_not_taken_for_the_options_equivalent():
    scripts = (
        session("lint run --out-format tab", "unknown flag: --out-format", f"lint run {other}")
        for other in ("--new", "--fast", "--quiet")
    )
    assert titles(*scripts) == [("medium", "Do not pass --out-format to lint run")]


def test_a_command_that_works_in_other_sessions_is_not_called_broken():
    failing, working = session("python a.py", NO_PYTHON, "python3 a.py"), Script().bash("python b.py")
    assert titles(failing, working) == []
    assert titles(failing, failing, working) == [("medium", "Use python3 instead of python")]
    assert titles(failing, failing, working, working, working) == []


def test_two_drafts_never_contradict_each_other():
    one_way = session("python a.py", NO_PYTHON, "python3 a.py")
    other_way = session("python3 a.py", "bash: python3: command not found", "python a.py")
    assert len(weigh(one_way, one_way, other_way, weak=True)) == 1


def test_a_lesson_counts_only_its_own_sessions():
    scripts = [
        session("python a.py", NO_PYTHON, "python3 a.py"),
        session("jq .", "bash: jq: command not found"),
    ]
    [found] = weigh(*scripts, scripts[0])
    assert found.lesson.mistakes.sessions == {"s0", "s2"}


def test_a_folder_that_the_root_has_a_project_file_for_by_now_is_no_lesson():
    story = session("npm test", "npm error enoent Could not read package.json")
    assert titles(story, story) == [("medium", "Run npm from web")]
    assert titles(story, story, files=[*FILES, "package.json"]) == []


def test_a_slow_command_needs_a_longer_timeout():
    script = session("make e2e", "Command timed out after 2m 0s").bash("make e2e", timeout=600_000)
    assert titles(script, script) == [("high", "Give make e2e a longer timeout")]


def test_the_tools_own_protocol_teaches_nothing():
    path = f"{ROOT}/a.py"
    script = Script().tool("Edit", "File has not been read yet.", file_path=path).tool("Read", file_path=path)
    assert weigh(*[script.tool("Edit", file_path=path)] * 5, weak=True) == []


def looks_for(wrong, right, tool="Read"):
    script = Script().tool(tool, "File does not exist.", file_path=f"{ROOT}/{wrong}")
    return script.tool("Read", file_path=f"{ROOT}/{right}")


def test_a_missing_folder_is_one_lesson_whichever_file_and_tool():
    files = [*FILES, "web/src/shop.ts"]
    by_shell = session("cat web/lib/cart.ts", "cat: web/lib/cart.ts: No such file or directory")
    scripts = looks_for("web/lib/cart.ts", "web/src/cart.ts"), looks_for("web/lib/shop.ts", "web/src/shop.ts")
    assert titles(*scripts, files=files) == []
    assert titles(*scripts, by_shell, files=files) == [("high", "Look in web/src, not web/lib")]
    assert titles(*scripts, by_shell, files=[*files, "web/lib/cart.ts", "web/lib/shop.ts"]) == []


def test_a_rule_that_causes_the_mistake_is_named_and_corrected():
    script = looks_for("ruff.yaml", "ruff.toml")
    [found] = weigh(script, script, rules=["# Rules", "See `ruff.yaml` for the linters."])
    assert found.rule.line == 2
    assert found.rule_causes_it
    assert found.lesson.solution == "The path is `ruff.toml`. Where CLAUDE.md says `ruff.yaml`, it is wrong."


def test_a_rule_that_says_it_already_is_reported_as_not_followed():
    [found] = weigh(session("python a.py", NO_PYTHON, "python3 a.py"), rules=["Always use `python3`."])
    assert not found.rule_causes_it
    assert found.lesson.problem.endswith("CLAUDE.md says so already, and the rule is not followed.")


def test_a_skill_that_does_not_exist_is_a_lesson_until_the_repository_has_it():
    script = Script().tool(
        "Skill", "<tool_use_error>Unknown skill: release</tool_use_error>", skill="release"
    )
    assert titles(script, script, script) == [("medium", "There is no release skill")]
    assert titles(script, script, script, files=[".claude/skills/release/SKILL.md"]) == []


def test_large_files_make_one_lesson():
    script = Script().tool("Read", TOO_LARGE, file_path=f"{ROOT}/api/app.py")
    script.tool("Read", TOO_LARGE, file_path=f"{ROOT}/web/src/cart.ts")
    assert titles(script, script) == [("medium", "Read app.py and cart.ts in parts")]


def test_the_linter_rules_that_keep_firing_make_one_lesson():
    scripts = [
        session(
            "ruff check .", f"api/app.py:1:8: F401 [*] `{name}` imported but unused\n{other}Found 1 error."
        )
        for name, other in (
            ("os", ""),
            ("re", ""),
            ("sys", "api/app.py:9:1: E722 Do not use bare `except`\n"),
        )
    ]
    assert titles(*scripts[:2]) == []
    [found] = weigh(*scripts)
    assert found.lesson.title == "Write code that passes F401"
    assert found.lesson.solution == "Avoid these findings as you write:\n- `F401`: imported but unused"


def test_a_formatter_that_was_not_run_is_a_lesson():
    script = session("make lint", "Would reformat: api/app.py\n1 file would be reformatted")
    script.tool("Edit", file_path=f"{ROOT}/api/app.py").bash("make format").bash("make lint")
    assert titles(script, script, script) == [("high", "Run make format before make lint")]
