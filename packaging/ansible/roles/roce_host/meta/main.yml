---
galaxy_info:
  author: roce-host maintainers
  description: Install roce-host, and apply and save a policy
  license: Apache-2.0
  min_ansible_version: "2.14"
