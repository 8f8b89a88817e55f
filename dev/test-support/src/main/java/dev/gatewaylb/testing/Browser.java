package dev.gatewaylb.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.logging.Level;
import org.jspecify.annotations.Nullable;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

/** Headless Chromium. Elements are named by CSS selectors. The test's module needs selenium-chrome-driver. */
public final class Browser implements AutoCloseable {

    private static final int HEIGHT = 800;

    private final ChromeDriver driver;

    private Browser(ChromeDriver driver) {
        this.driver = driver;
    }

    public static Browser start() {
        String install = "apt-get install chromium chromium-driver";
        ChromeOptions options = new ChromeOptions()
                .setBinary(Programs.require("chromium", install).toFile())
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--hide-scrollbars",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--disable-dev-shm-usage",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if ("root".equals(System.getProperty("user.name"))) {
            options.addArguments("--no-sandbox");
        }
        ChromeDriverService service = new ChromeDriverService.Builder()
                .usingDriverExecutable(Programs.require("chromedriver", install).toFile())
                .withTimeout(Duration.ofSeconds(60))
                .build();
        return new Browser(new ChromeDriver(service, options));
    }

    /** Loads the page afresh, in a window of this width and colour scheme. */
    public void open(URI page, int width, boolean dark) {
        driver.get("about:blank");
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", HEIGHT, "deviceScaleFactor", 1, "mobile", false));
        driver.executeCdpCommand(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", dark ? "dark" : "light"))));
        driver.get(page.toString());
    }

    /** The text that the element shows. */
    public String text(String selector) {
        return driver.findElement(By.cssSelector(selector)).getText();
    }

    public void awaitText(String selector, String... parts) {
        await().atMost(Duration.ofSeconds(60))
                .pollInSameThread()
                .ignoreExceptionsInstanceOf(WebDriverException.class)
                .untilAsserted(() -> assertThat(text(selector)).contains(parts));
    }

    public int count(String selector) {
        return driver.findElements(By.cssSelector(selector)).size();
    }

    public void click(String selector) {
        driver.findElement(By.cssSelector(selector)).click();
    }

    /** Types the text, and then Enter. */
    public void submit(String selector, String text) {
        driver.findElement(By.cssSelector(selector)).sendKeys(text, Keys.ENTER);
    }

    /** Tells the page that it has come back into view, at which the status page reads its state at once. */
    public void comeBack() {
        run("document.dispatchEvent(new Event('visibilitychange'))");
    }

    /** Goes on within this frame, until the next {@link #open}. */
    public void enter(String frame) {
        driver.switchTo().frame(driver.findElement(By.cssSelector(frame)));
    }

    /** Whether all of the element is within the window as it is scrolled now, even from inside a frame. */
    public boolean inSight(String selector) {
        return Boolean.TRUE.equals(driver.executeScript("""
                const box = document.querySelector(arguments[0]).getBoundingClientRect();
                const {x, y} = frameElement?.getBoundingClientRect() ?? {x: 0, y: 0};
                return box.height > 0 && x + box.left >= 0 && x + box.right <= top.innerWidth
                    && y + box.top > -1 && y + box.bottom < top.innerHeight + 1;
                """, selector));
    }

    public @Nullable Object run(String script) {
        return driver.executeScript(script);
    }

    /** Script errors, failed loads and breaches of the page's content policy, since the last call. */
    public List<String> errors() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .filter(entry -> entry.getLevel().equals(Level.SEVERE))
                .map(LogEntry::getMessage)
                .toList();
    }

    /** Saves the whole page under {@code target/screenshots}. */
    public void screenshot(String name) {
        Object clip = Objects.requireNonNull(run("const page = document.documentElement;"
                + " return {x: 0, y: 0, width: page.scrollWidth, height: page.scrollHeight, scale: 1}"));
        Map<String, Object> shot =
                driver.executeCdpCommand("Page.captureScreenshot", Map.of("captureBeyondViewport", true, "clip", clip));
        try {
            Files.write(
                    Files.createDirectories(Path.of("target/screenshots")).resolve(name + ".png"),
                    Base64.getDecoder().decode(String.valueOf(shot.get("data"))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        driver.quit();
    }
}
