ActiveRecord::Schema.define do
  create_table :notes, force: true do |t|
    t.string :title, null: false
  end
end
