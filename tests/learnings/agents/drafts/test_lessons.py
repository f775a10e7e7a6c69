"""Which story teaches which lesson, and after how many sessions."""

import pytest

from tests.learnings.agents.drafts.stories import (
    NO_PYTHON,
    NO_UPSTREAM,
    NOT_BUILT,
    session,
    titles,
    weigh,
)
from tests.learnings.agents.scripts import ROOT

NO_FEATURE = "error: target `slow` in package `shop` requires the features: `db`"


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
    ("git diff main...HEAD", "fatal: ambiguous argument 'main...HEAD': unknown", "git diff master...HEAD"): (
        "The default branch is master, not main"
    ),
}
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
        (3, "medium", "Use absolute paths with cd")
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
