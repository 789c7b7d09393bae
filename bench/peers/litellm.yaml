# The benchmark fills in `model` and `upstream`.
model_list:
  - model_name: $model
    litellm_params:
      model: openai/$model
      api_base: $upstream/v1
      api_key: unused
general_settings:
  forward_client_headers_to_llm_api: true
