ngc_api_key       = "SECRET-ngc"
chart_values_file = "eks-values.yml"
