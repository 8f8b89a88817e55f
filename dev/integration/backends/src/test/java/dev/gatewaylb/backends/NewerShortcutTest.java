package dev.gatewaylb.backends;

import dev.gatewaylb.testing.ShortcutContract;

class NewerShortcutTest extends ShortcutContract {}
