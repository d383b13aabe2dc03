"""The server's chat page, as someone uses it in Chromium."""

import math

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from batches import wait_for
from harness import DATA
from servers import CHAT, TEXT, make_talker, serving

MARKUP = "<img src=x onerror=alert(1)>&amp;"


class Page:
    def __init__(self, browser, server):
        self.browser = browser
        browser.get(server.url)

    def all(self, query):
        return self.browser.find_elements(By.CSS_SELECTOR, query)

    def texts(self, query):
        return [it.get_attribute("textContent") for it in self.all(query)]

    def fill(self, **values):
        for name, value in values.items():
            (field,) = self.all(f"#{name}")
            field.clear()
            field.send_keys(str(value), Keys.TAB)

    def say(self, text, note="modelled"):
        """Waits for the note under the reply, and returns the reply."""
        turns = len(self.all(".assistant"))
        self.all("#text")[0].send_keys(text, Keys.ENTER)
        wait_for(lambda: note in "".join(self.texts(".assistant + .note")[turns:]))
        return self.texts(".assistant")[-1]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    offline = ["--disable-background-networking", "--no-proxy-server"]
    offline += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for flag in "--headless", "--no-sandbox", *offline:
        options.add_argument(flag)
    with webdriver.Chrome(options=options, service=Service("/usr/bin/chromedriver")) as it:
        yield it


@pytest.fixture
def talker(tmp_path):
    return make_talker(tmp_path / "talker").folder


@pytest.mark.parametrize("width", [1100, 400])
def test_a_chat_shows_the_servers_replies_and_their_probabilities(browser, talker, width):
    browser.set_window_size(width, 800)
    with serving(talker, "--model-name", MARKUP) as server:
        page, messages = Page(browser, server), []
        page.fill(most=30, seed=3)
        for text in MARKUP, "the other":
            shown = page.say(text)
            messages.append({"role": "user", "content": text})
            body = {"messages": messages, "seed": 3, "temperature": 0.7, "max_tokens": 30}
            (choice,) = server.post(CHAT, logprobs=True, **body)["choices"]
            messages.append(choice["message"])
            assert shown == choice["message"]["content"]

        token = page.all(".assistant")[-1].find_elements(By.CSS_SELECTOR, ".token")[0]
        percent = float(token.get_attribute("title").split("%")[0])
        expected = [100 * math.exp(it["logprob"]) for it in choice["logprobs"]["content"][:4]]
        assert any(percent == pytest.approx(it, rel=0.01) for it in expected)
        assert "On u280 at 200 MHz" in page.texts(".assistant + .note")[-1]
        assert (page.texts(".user")[0], page.texts("#model")) == (MARKUP, [f"{MARKUP}, int8"])
        assert not page.all("img")
        assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
        assert not [it for it in browser.get_log("browser") if it["level"] == "SEVERE"]


def test_a_models_markup_stays_text(browser, talker):
    with serving(talker, "--template", "chatml") as server:
        page = Page(browser, server)
        # A schema makes even a random model write it.
        browser.execute_script(
            """const plain = requestFor, json_schema = {name: "it", schema: {const: arguments[0]}};
            requestFor = turn => [plain(turn)[0],
              {...plain(turn)[1], response_format: {type: "json_schema", json_schema}}];""",
            MARKUP,
        )
        assert page.say("Hi") == f'"{MARKUP}"'
        assert not page.all("img")


def test_it_asks_for_the_key_and_continues_a_text_if_there_is_no_template(browser):
    model = [DATA / "models/llama", "--tokenizer", DATA / "chats/chatml/tokenizer.json"]
    with serving(*model) as server:
        body = {"prompt": "Hi", "seed": 1, "temperature": 0.7, "max_tokens": 9}
        expected = server.post(TEXT, **body)["choices"][0]["text"]
    with serving(*model, "--api-key", "sesame") as server:
        page = Page(browser, server)
        assert page.say("Hi", note="API key") == ""
        page.fill(key="sesame", most=9)
        assert page.say("Hi") == expected
        assert page.say("x" * 300, note="but the context holds") == ""
