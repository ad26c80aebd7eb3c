require "rails"
require "active_record/railtie"
require "rails/test_unit/railtie"

module Notebook
  class Application < Rails::Application
    config.root = File.expand_path("..", __dir__)
    config.eager_load = false
    config.active_record.maintain_test_schema = false # test_helper.rb loads it, which saves a second boot.
  end
end
