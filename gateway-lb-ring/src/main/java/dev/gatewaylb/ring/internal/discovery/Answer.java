package dev.gatewaylb.ring.internal.discovery;

import java.util.List;
import org.springframework.cloud.client.ServiceInstance;

/**
 * What a registry's client lists for a service.
 *
 * @param answeredAt when the registry itself last answered, which for a client with a cache is earlier than the read
 * @param stale whether the client should have heard from the registry since then
 */
record Answer(List<ServiceInstance> instances, long answeredAt, boolean stale) {}
