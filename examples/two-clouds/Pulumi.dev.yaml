config:
  pulumi:disable-default-providers: ["kubernetes"]
  two-clouds:allowedCidrs: [203.0.113.0/24]  # replace with the addresses that you connect from
