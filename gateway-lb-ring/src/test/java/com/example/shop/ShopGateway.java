package com.example.shop;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.PropertySource;

/** Stands for a user's own gateway, with the README's route. */
@SpringBootApplication(proxyBeanMethods = false)
@PropertySource("classpath:shop-gateway.properties")
class ShopGateway {}
