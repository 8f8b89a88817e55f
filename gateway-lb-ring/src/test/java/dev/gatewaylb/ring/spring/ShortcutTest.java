package dev.gatewaylb.ring.spring;

import dev.gatewaylb.testing.ShortcutContract;

class ShortcutTest extends ShortcutContract {}
