require "test_helper"

class NoteTest < ActiveSupport::TestCase
  test "a saved note can be found" do
    note = Note.create!(title: "Milk")
    assert_equal note, Note.find_by(title: "Milk")
  end

  test "a title is used once" do
    Note.create!(title: "Bread")
    assert_not Note.new(title: "Bread").valid?
  end
end
