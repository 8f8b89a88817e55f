"""What the gateway-level runs share: processes, backends, a registry, gateways and clients, all on loopback."""
