"""Retakes the pictures in docs/images from the demo. Run it with .venv/bin/python; it needs Chromium."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
BROWSERS = "chromium-headless-shell", "chromium", "google-chrome"
WIDTH = 1400
# Each picture's page, and a height that ends between two parts of it.
PAGES = {
    "overview": ("/", 912),
    "review": ("/review/", 900),
    "patterns": ("/patterns/", 856),
    "spend": ("/reports/spend/", 1070),
    "outcomes": ("/outcomes/", 982),
}


def take_pictures(first_run_link: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, BROWSERS)), None),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200})
        page.goto(first_run_link)
        page.fill("[name=username]", "admin")
        for box in page.locator("[type=password]").all():
            box.fill("only for the pictures")
        page.get_by_role("button", name="Create the admin").click()
        for name, (path, height) in PAGES.items():
            page.goto(first_run_link.partition("/welcome/")[0] + path, wait_until="networkidle")
            page.screenshot(
                path=IMAGES / f"{name}.png", clip={"x": 0, "y": 0, "width": WIDTH, "height": height}
            )


def main() -> None:
    command = [str(Path(sys.executable).with_name("signbook")), "serve", "--demo", "--port", "0"]
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "SIGNBOOK_HOME": home}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                take_pictures(next(line.strip() for line in server.stdout or () if "/welcome/" in line))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
